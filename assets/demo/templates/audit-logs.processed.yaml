AWSTemplateFormatVersion: "2010-09-09"
Description: Where the account's audit trail is kept

Resources:
  ArchiveBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Metadata:
      AWS::Cloudformation::Module:
        TypeHierarchy: Example::Storage::LockedBucket::MODULE
        LogicalIdHierarchy: Archive
    Properties:
      BucketName: !Sub audit-archive-${AWS::AccountId}
      ObjectLockEnabled: true
      VersioningConfiguration:
        Status: Enabled
      Tags:
        - Key: retention
          Value: seven-years

  Trail:
    Type: AWS::CloudTrail::Trail
    Properties:
      TrailName: audit
      IsLogging: true
      IsMultiRegionTrail: true
      IncludeGlobalServiceEvents: true
      S3BucketName: !Ref ArchiveBucket
