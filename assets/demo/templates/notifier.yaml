AWSTemplateFormatVersion: "2010-09-09"
Description: Tells customers what happened to their orders

Parameters:
  WebhookToken:
    Type: String
    NoEcho: true
  LogLevel:
    Type: String
    Default: info

Resources:
  Events:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: !Sub ${AWS::StackName}-events

  SenderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: lambda.amazonaws.com
            Action: sts:AssumeRole
      ManagedPolicyArns:
        - arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole

  Sender:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sender
      Runtime: python3.13
      Handler: sender.handle
      Role: !GetAtt SenderRole.Arn
      Timeout: 30
      Code:
        S3Bucket: !Sub artifacts-${AWS::AccountId}
        S3Key: notifier/2.7.0.zip
      Environment:
        Variables:
          LOG_LEVEL: !Ref LogLevel
          SENDER: orders@example.com
          WEBHOOK_TOKEN: !Ref WebhookToken
