AWSTemplateFormatVersion: "2010-09-09"
Description: What every account in the organization must have

Resources:
  AuditRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: security-audit
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              AWS: arn:aws:iam::111122223333:root
            Action: sts:AssumeRole
      ManagedPolicyArns:
        - arn:aws:iam::aws:policy/SecurityAudit

  AuditTrail:
    Type: AWS::CloudTrail::Trail
    Properties:
      TrailName: baseline
      IsLogging: true
      EnableLogFileValidation: true
      S3BucketName: audit-archive-111122223333

  SecurityAlerts:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: security-alerts
      KmsMasterKeyId: alias/aws/sns

  PasswordRules:
    Type: Custom::PasswordRules
    Properties:
      ServiceToken: arn:aws:sns:eu-west-1:111122223333:baseline-requests
      MinimumLength: 16
