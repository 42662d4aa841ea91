AWSTemplateFormatVersion: "2010-09-09"
Description: Runs cfndrift scan on a schedule, keeps its reports and history, and raises alarms on drift and on silence.

Parameters:
  BinaryUri:
    Type: String
    Description: Where a Linux build of cfndrift is, as s3://bucket/key.
    AllowedPattern: s3://[^/]+/.+
  BinarySha256:
    Type: String
    Description: If given, the binary runs only if it has this SHA-256.
    Default: ""
    AllowedPattern: ([0-9a-f]{64})?
  Architecture:
    Type: String
    Description: What the binary was built for.
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  ScheduleExpression:
    Type: String
    Description: When to scan. Choose a quiet window, since a StackSet's drift run may hold up its deployments.
    Default: cron(0 5 * * ? *)
  TimeZone:
    Type: String
    Description: The schedule's time zone, such as Europe/Dublin.
    Default: UTC
  SilenceHours:
    Type: Number
    Description: Raise an alarm after this many hours without a result. Allow for the interval and one scan. It is also on until the first scan.
    Default: 28
    MinValue: 2
    MaxValue: 168
  Regions:
    Type: String
    Description: The regions to scan, separated by commas, or "all". Empty means this stack's region.
    Default: ""
    AllowedPattern: "[a-z0-9,-]*"
  Stacks:
    Type: String
    Description: The stacks to scan, separated by commas. Names take *. Empty means only the StackSets.
    Default: "*"
    AllowedPattern: "[A-Za-z0-9*, -]*"
  StackTags:
    Type: String
    Description: Scan only stacks with these tags, as KEY=VALUE separated by commas.
    Default: ""
    AllowedPattern: ([^=,]+=[^,]*(,[^=,]+=[^,]*)*)?
  StackSets:
    Type: String
    Description: The StackSets to include, separated by commas. Names take *. Empty means none.
    Default: ""
    AllowedPattern: "[A-Za-z0-9*, -]*"
  Deep:
    Type: String
    Description: Whether to make live reads. StackSets need MemberRole for them. Before you turn them off, fix or accept what they found. Otherwise every job fails as incomplete.
    Default: "true"
    AllowedValues: ["true", "false"]
  MemberRole:
    Type: String
    Description: The name of a role to assume in member accounts, for full documents and coverage of instances.
    Default: ""
    AllowedPattern: "[\\w+=,.@/-]*"
  ExtraPolicyArns:
    Type: String
    Description: More managed policies, separated by commas, for resources that ReadOnlyAccess cannot read.
    Default: ""
    AllowedPattern: (arn:[^,\s]+(,arn:[^,\s]+)*)?
  AcceptFileUri:
    Type: String
    Description: Where the team's accept file is, as s3://bucket/key. Empty means that nothing is accepted.
    Default: ""
    AllowedPattern: (s3://[^/]+/.+)?
  Metrics:
    Type: String
    Description: "all sends a billed series for each root stack and StackSet; totals sends three."
    Default: totals
    AllowedValues: [all, totals]
  ImportToSecurityHub:
    Type: String
    Description: Whether to import the findings into Security Hub, which must be enabled in this region. If that fails, latest.json stays, so the next scan imports the same changes.
    Default: "false"
    AllowedValues: ["true", "false"]
  Email:
    Type: String
    Description: An address to subscribe to the topic.
    Default: ""
  RetentionDays:
    Type: Number
    Description: How long to keep reports.
    Default: 90
    MinValue: 1

Conditions:
  IsArm: !Equals [!Ref Architecture, arm64]
  HasEmail: !Not [!Equals [!Ref Email, ""]]
  HasExtraPolicies: !Not [!Equals [!Ref ExtraPolicyArns, ""]]
  HasMemberRole: !Not [!Equals [!Ref MemberRole, ""]]
  ImportsFindings: !Equals [!Ref ImportToSecurityHub, "true"]

Resources:
  Reports:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          # latest.json and history.db lie outside this prefix, so they never expire.
          - Prefix: reports/
            Status: Enabled
            ExpirationInDays: !Ref RetentionDays

  ReportsPolicy:
    Type: AWS::S3::BucketPolicy
    # The bucket outlives the stack, and its history must stay unreadable.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Reports
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Reports.Arn, !Sub "${Reports.Arn}/*"]
            Condition:
              Bool: { aws:SecureTransport: "false" }
          # With the key in the history, a reader of the reports could test guesses at a masked value.
          - Effect: Deny
            Principal: "*"
            Action: s3:GetObject*
            Resource: !Sub ${Reports.Arn}/history.db
            Condition:
              ArnNotEquals: { aws:PrincipalArn: !GetAtt ScanRole.Arn }

  Topic:
    Type: AWS::SNS::Topic

  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref Topic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: cloudwatch.amazonaws.com }
            Action: sns:Publish
            Resource: !Ref Topic
            Condition:
              StringEquals: { aws:SourceAccount: !Ref AWS::AccountId }

  Subscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref Topic
      Protocol: email
      Endpoint: !Ref Email

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 30

  ScanRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: codebuild.amazonaws.com }
            Action: sts:AssumeRole
            Condition:
              StringEquals: { aws:SourceAccount: !Ref AWS::AccountId }
      # A detection reads each resource with the caller's own permissions. ReadOnlyAccess also
      # allows every live read.
      ManagedPolicyArns: !Split
        - ","
        - !If
          - HasExtraPolicies
          - !Sub arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess,${ExtraPolicyArns}
          - !Sub arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess
      Policies:
        - PolicyName: scan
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
              - Effect: Allow
                Action: cloudwatch:PutMetricData
                Resource: "*"
                Condition:
                  StringEquals: { cloudwatch:namespace: cfndrift }
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref Topic
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Reports.Arn}/*
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Logs.Arn
              - !If
                - HasMemberRole
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Sub arn:${AWS::Partition}:iam::*:role/${MemberRole}
                - !Ref AWS::NoValue
              - !If
                - ImportsFindings
                - Effect: Allow
                  Action: securityhub:BatchImportFindings
                  Resource: !Sub arn:${AWS::Partition}:securityhub:${AWS::Region}:${AWS::AccountId}:product/${AWS::AccountId}/default
                - !Ref AWS::NoValue

  Scan:
    Type: AWS::CodeBuild::Project
    # No history is written before the policy that protects it.
    DependsOn: ReportsPolicy
    Properties:
      Description: Runs cfndrift scan.
      ServiceRole: !GetAtt ScanRole.Arn
      # Two scans at once would both compare with the same report.
      ConcurrentBuildLimit: 1
      TimeoutInMinutes: 180
      Artifacts: { Type: NO_ARTIFACTS }
      LogsConfig:
        CloudWatchLogs: { Status: ENABLED, GroupName: !Ref Logs }
      Environment:
        Type: !If [IsArm, ARM_CONTAINER, LINUX_CONTAINER]
        Image: !If
          - IsArm
          - aws/codebuild/amazonlinux-aarch64-standard:3.0
          - aws/codebuild/amazonlinux-x86_64-standard:5.0
        ComputeType: BUILD_GENERAL1_SMALL
        EnvironmentVariables:
          - { Name: BINARY_URI, Value: !Ref BinaryUri }
          - { Name: BINARY_SHA256, Value: !Ref BinarySha256 }
          - { Name: ACCEPT_FILE_URI, Value: !Ref AcceptFileUri }
          - { Name: REGIONS, Value: !Ref Regions }
          - { Name: STACKS, Value: !Ref Stacks }
          - { Name: STACK_TAGS, Value: !Ref StackTags }
          - { Name: STACK_SETS, Value: !Ref StackSets }
          - { Name: DEEP, Value: !Ref Deep }
          - { Name: MEMBER_ROLE, Value: !Ref MemberRole }
          - { Name: METRICS, Value: !Ref Metrics }
          - { Name: BUCKET, Value: !Ref Reports }
          - { Name: TOPIC_ARN, Value: !Ref Topic }
          - Name: PRODUCT_ARN
            Value: !If
              - ImportsFindings
              - !Sub arn:${AWS::Partition}:securityhub:${AWS::Region}:${AWS::AccountId}:product/${AWS::AccountId}/default
              - ""
      Source:
        Type: NO_SOURCE
        BuildSpec: |
          version: 0.2
          phases:
            build:
              commands:
                - |
                  cat > scan.sh <<'SCRIPT'
                  #!/bin/bash
                  set -o errexit -o pipefail -o noglob
                  copy() { aws s3 cp --only-show-errors "$@"; }

                  copy "$BINARY_URI" cfndrift
                  [ -z "$BINARY_SHA256" ] || sha256sum --check --quiet <<<"$BINARY_SHA256  cfndrift"
                  chmod +x cfndrift
                  [ -z "$ACCEPT_FILE_URI" ] || copy "$ACCEPT_FILE_URI" cfndrift.accept.toml

                  # Listing tells a first run, on which everything is new, from a bucket out of reach.
                  # A failure ends the build here, so that it replaces neither file.
                  restore() {
                    found=$(aws s3api list-objects-v2 --bucket "$BUCKET" --prefix "$1" \
                      --query 'Contents[0].Key' --output text)
                    [ "$found" != "$1" ] || copy "s3://$BUCKET/$1" "$2"
                  }
                  restore latest.json previous.json
                  restore history.db history.db

                  scope=()
                  for name in ${STACKS//,/ }; do scope+=(--stack "$name"); done
                  IFS=, read -ra tags <<<"$STACK_TAGS"
                  for tag in "${tags[@]}"; do scope+=(--tag "${tag# }"); done
                  for name in ${STACK_SETS//,/ }; do scope+=(--stack-set "$name"); done
                  [ -z "$REGIONS" ] || scope+=(--region "$REGIONS")
                  [ "$DEEP" != false ] || scope+=(--no-deep)
                  [ -z "$MEMBER_ROLE" ] || scope+=(--member-role "$MEMBER_ROLE")

                  # Stopped before CodeBuild would kill it, a scan still writes what it has learnt.
                  status=0
                  timeout --preserve-status 170m ./cfndrift scan "${scope[@]}" --since previous.json \
                    --history history.db --publish-metrics="$METRICS" --notify-sns "$TOPIC_ARN" \
                    --format json --output report.json || status=$?
                  [ -s report.json ] || { echo "The scan wrote no report." >&2; exit 2; }

                  # A journal is left by a write that did not end, and the file is not whole without it.
                  if [ -s history.db ] && [ ! -s history.db-journal ]; then
                    # The report is stored even if this fails, or its alerts would be sent again.
                    copy history.db "s3://$BUCKET/history.db" || status=2
                  fi

                  # open exits as the scan did, so its file shows whether it worked.
                  convert() { ./cfndrift open report.json --format "$1" --output "$2" || [ -s "$2" ]; }
                  stamp=$(date -u +%Y-%m-%dT%H-%M-%SZ)
                  copy report.json "s3://$BUCKET/reports/$stamp.json"
                  convert html report.html
                  copy report.html "s3://$BUCKET/reports/$stamp.html"

                  if [ -n "$PRODUCT_ARN" ]; then
                    convert asff findings.json
                    # A call takes 100 findings, and succeeds even when it refuses some.
                    jq -c --arg product "$PRODUCT_ARN" \
                      'map(.ProductArn = $product) | range(0; length; 100) as $at | .[$at:$at + 100]' \
                      findings.json > batches.jsonl
                    while read -r batch <&3; do
                      printf '%s\n' "$batch" > batch.json
                      aws securityhub batch-import-findings --findings file://batch.json --output json > result.json
                      jq -e '.FailedCount == 0' result.json > /dev/null || { cat result.json >&2; exit 2; }
                    done 3< batches.jsonl
                  fi

                  # Only after the import: the next scan compares with this file, and reports each fix once.
                  copy report.json "s3://$BUCKET/latest.json"

                  # Drift is a result, and has its own alarm. Only an incomplete scan fails the build.
                  [ "$status" -le 1 ] || exit "$status"
                  SCRIPT
                - bash scan.sh

  ScheduleRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: scheduler.amazonaws.com }
            Action: sts:AssumeRole
            Condition:
              StringEquals: { aws:SourceAccount: !Ref AWS::AccountId }
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: codebuild:StartBuild
                Resource: !GetAtt Scan.Arn

  Schedule:
    Type: AWS::Scheduler::Schedule
    Properties:
      ScheduleExpression: !Ref ScheduleExpression
      ScheduleExpressionTimezone: !Ref TimeZone
      FlexibleTimeWindow: { Mode: "OFF" }
      Target:
        Arn: !GetAtt Scan.Arn
        RoleArn: !GetAtt ScheduleRole.Arn
        # A start that is much later would fall outside the quiet window.
        RetryPolicy: { MaximumEventAgeInSeconds: 900, MaximumRetryAttempts: 3 }

  DriftAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Resources have drifted. Open s3://${Reports}/latest.json with cfndrift open.
      Namespace: cfndrift
      MetricName: DriftedStackResourceCount
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      # Between scans it keeps its state.
      TreatMissingData: ignore
      AlarmActions: [!Ref Topic]

  IncompleteAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub The last scan could not check everything. Its errors are in s3://${Reports}/latest.json.
      Namespace: cfndrift
      MetricName: FailedCheckCount
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref Topic]

  FailedBuildAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub The job that runs cfndrift failed. See the log group ${Logs}.
      Namespace: AWS/CodeBuild
      MetricName: FailedBuilds
      Dimensions:
        - { Name: ProjectName, Value: !Ref Scan }
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  SilenceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub No scan has reported for ${SilenceHours} hours, so drift would go unseen.
      Namespace: cfndrift
      MetricName: DriftedStackResourceCount
      Statistic: SampleCount
      Period: 3600
      EvaluationPeriods: !Ref SilenceHours
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]

Outputs:
  LatestReport:
    Description: Open it with aws s3 cp URI - | cfndrift open -
    Value: !Sub s3://${Reports}/latest.json
  TopicArn:
    Description: Subscribe a pager or a chat channel to this.
    Value: !Ref Topic
  Project:
    Description: Scan at once with aws codebuild start-build --project-name NAME
    Value: !Ref Scan
