AWSTemplateFormatVersion: "2010-09-09"
Description: A role that one GitHub repository can assume, without stored keys, to run cfndrift scan.

Parameters:
  Repository:
    Type: String
    Description: The repository, such as my-org/infrastructure. Case matters.
    AllowedPattern: "[\\w.@-]+/[\\w.@-]+"
  OwnerId:
    Type: String
    Description: The number from gh api repos/OWNER/NAME --jq .owner.id. Required if the repository was made or renamed since July 2026.
    Default: ""
    AllowedPattern: "[0-9]*"
  RepositoryId:
    Type: String
    Description: The number from gh api repos/OWNER/NAME --jq .id. Give it with OwnerId.
    Default: ""
    AllowedPattern: "[0-9]*"
  Branch:
    Type: String
    Description: The branch whose workflows may assume the role. Schedules run on the default branch.
    Default: main
    AllowedPattern: "[\\w./-]+"
  AllowPullRequests:
    Type: String
    Description: Whether pull requests may assume it too. Then anyone who can push a branch can read this account.
    Default: "false"
    AllowedValues: ["true", "false"]
  CreateProvider:
    Type: String
    Description: Choose false if this account already has GitHub's OIDC provider. It can have only one.
    Default: "true"
    AllowedValues: ["true", "false"]
  ExtraPolicyArns:
    Type: String
    Description: More managed policies, separated by commas, for resources that ReadOnlyAccess cannot read.
    Default: ""
    AllowedPattern: (arn:[^,\s]+(,arn:[^,\s]+)*)?

Rules:
  BothIds:
    Assertions:
      - AssertDescription: Give both OwnerId and RepositoryId, or neither.
        Assert: !Or
          - !And [!Equals [!Ref OwnerId, ""], !Equals [!Ref RepositoryId, ""]]
          - !And [!Not [!Equals [!Ref OwnerId, ""]], !Not [!Equals [!Ref RepositoryId, ""]]]

Conditions:
  AllowsPullRequests: !Equals [!Ref AllowPullRequests, "true"]
  HasIds: !Not [!Equals [!Ref RepositoryId, ""]]
  CreatesProvider: !Equals [!Ref CreateProvider, "true"]
  HasExtraPolicies: !Not [!Equals [!Ref ExtraPolicyArns, ""]]

Resources:
  Provider:
    Type: AWS::IAM::OIDCProvider
    Condition: CreatesProvider
    Properties:
      Url: https://token.actions.githubusercontent.com
      ClientIdList: [sts.amazonaws.com]

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Federated: !If
                - CreatesProvider
                - !Ref Provider
                - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com
            Action: sts:AssumeRoleWithWebIdentity
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                # GitHub sends OWNER/NAME or OWNER@ID/NAME@ID. A * for an id would also match a later
                # repository with the same name, and any other text up to the next part of the pattern.
                token.actions.githubusercontent.com:sub:
                  - !Sub repo:${Repository}:ref:refs/heads/${Branch}
                  - !If [AllowsPullRequests, !Sub "repo:${Repository}:pull_request", !Ref AWS::NoValue]
                  - !If
                    - HasIds
                    - !Sub
                      - repo:${Owner}@${OwnerId}/${Name}@${RepositoryId}:ref:refs/heads/${Branch}
                      - Owner: !Select [0, !Split [/, !Ref Repository]]
                        Name: !Select [1, !Split [/, !Ref Repository]]
                    - !Ref AWS::NoValue
                  - !If
                    - HasIds
                    - !If
                      - AllowsPullRequests
                      - !Sub
                        - repo:${Owner}@${OwnerId}/${Name}@${RepositoryId}:pull_request
                        - Owner: !Select [0, !Split [/, !Ref Repository]]
                          Name: !Select [1, !Split [/, !Ref Repository]]
                      - !Ref AWS::NoValue
                    - !Ref AWS::NoValue
      # A detection reads each resource with the caller's own permissions.
      ManagedPolicyArns: !Split
        - ","
        - !If
          - HasExtraPolicies
          - !Sub arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess,${ExtraPolicyArns}
          - !Sub arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess
      Policies:
        - PolicyName: detect
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - cloudformation:BatchDescribeTypeConfigurations
                  - cloudformation:DetectStackDrift
                  - cloudformation:DetectStackResourceDrift
                  - cloudformation:DetectStackSetDrift
                Resource: "*"

Outputs:
  RoleArn:
    Description: Use it as role-to-assume in the workflow.
    Value: !GetAtt Role.Arn
