AWSTemplateFormatVersion: "2010-09-09"
Description: Scratch space for a data team

Resources:
  Scratch:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: !Sub scratch-${AWS::AccountId}
      LifecycleConfiguration:
        Rules:
          - { Id: expire, Status: Enabled, ExpirationInDays: 30 }
