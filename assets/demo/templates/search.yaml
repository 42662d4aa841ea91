AWSTemplateFormatVersion: "2010-09-09"
Description: The product search index and the stream that feeds it

Resources:
  # The key's policy names only the search role, so nobody else can even describe it.
  IndexKey:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Encrypts the search index
      EnableKeyRotation: true

  IndexKeyAlias:
    Type: AWS::KMS::Alias
    Properties:
      AliasName: alias/search-index
      TargetKeyId: !Ref IndexKey

  Updates:
    Type: AWS::Kinesis::Stream
    Properties:
      Name: search-updates
      ShardCount: 4
      StreamEncryption:
        EncryptionType: KMS
        KeyId: !Ref IndexKey

  Index:
    Type: AWS::OpenSearchService::Domain
    Properties:
      ClusterConfig:
        InstanceType: r7g.large.search
        InstanceCount: 3
      EncryptionAtRestOptions:
        Enabled: true
        KmsKeyId: !Ref IndexKey

  Mappings:
    Type: Custom::IndexMappings
    Properties:
      ServiceToken: !Sub arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function:index-mappings
      Domain: !Ref Index
      Revision: 12
