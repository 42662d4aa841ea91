AWSTemplateFormatVersion: "2010-09-09"
Description: The log group that applications write to

Resources:
  ApplicationLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: /applications
      RetentionInDays: 90
