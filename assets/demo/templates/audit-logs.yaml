AWSTemplateFormatVersion: "2010-09-09"
Description: Where the account's audit trail is kept

Resources:
  Archive:
    Type: Example::Storage::LockedBucket::MODULE
    Properties:
      Name: !Sub audit-archive-${AWS::AccountId}

  Trail:
    Type: AWS::CloudTrail::Trail
    Properties:
      TrailName: audit
      IsLogging: true
      IsMultiRegionTrail: true
      IncludeGlobalServiceEvents: true
      S3BucketName: !Ref ArchiveBucket
