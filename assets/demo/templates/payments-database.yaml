AWSTemplateFormatVersion: "2010-09-09"
Description: The payments ledger

Parameters:
  Environment:
    Type: String
  VpcId:
    Type: AWS::EC2::VPC::Id
  ClientGroup:
    Type: AWS::EC2::SecurityGroup::Id

Resources:
  LedgerKey:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: Encrypts the ledger and its snapshots
      EnableKeyRotation: true

  LedgerGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Ledger database
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - IpProtocol: tcp
          FromPort: 5432
          ToPort: 5432
          SourceSecurityGroupId: !Ref ClientGroup

  LedgerSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Properties:
      DBSubnetGroupDescription: Private subnets
      SubnetIds: [subnet-0b7e41a9c3d5f2861, subnet-0c8f52bad4e6a3972]

  Ledger:
    Type: AWS::RDS::DBInstance
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Properties:
      DBInstanceIdentifier: !Sub payments-${Environment}-ledger
      Engine: postgres
      DBInstanceClass: db.r6g.large
      AllocatedStorage: "200"
      MasterUsername: ledger
      ManageMasterUserPassword: true
      MultiAZ: true
      StorageEncrypted: true
      KmsKeyId: !GetAtt LedgerKey.Arn
      BackupRetentionPeriod: 14
      DeletionProtection: true
      PubliclyAccessible: false
      DBSubnetGroupName: !Ref LedgerSubnets
      VPCSecurityGroups: [!Ref LedgerGroup]
