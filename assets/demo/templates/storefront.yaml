AWSTemplateFormatVersion: "2010-09-09"
Description: The shop's website, in one stack that has grown for years

Parameters:
  VpcId:
    Type: AWS::EC2::VPC::Id
    Default: vpc-04f1c2d7e8a9b3c60

Resources:
  SubnetA:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref VpcId
      CidrBlock: 10.20.64.0/24
      Ipv6CidrBlock: 2001:db8:20:4000:0:0:0:0/64

  SubnetB:
    Type: AWS::EC2::Subnet
    Properties:
      VpcId: !Ref VpcId
      CidrBlock: 10.20.65.0/24
      Ipv6CidrBlock: 2001:db8:20:4100:0:0:0:0/64

  WebGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Storefront web tier
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - { IpProtocol: "6", FromPort: 443, ToPort: 443, CidrIp: 10.20.0.0/16 }
        - { IpProtocol: "6", FromPort: 80, ToPort: 80, CidrIp: 10.20.0.0/16 }
        - { IpProtocol: tcp, FromPort: 8443, ToPort: 8443, CidrIpv6: "2001:0db8:0020::/48" }

  CacheGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Storefront cache
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - { IpProtocol: "6", FromPort: 6379, ToPort: 6379, CidrIp: 10.20.64.0/23 }
        - { IpProtocol: "17", FromPort: 8125, ToPort: 8125, CidrIp: 10.20.64.0/23 }

  Zone:
    Type: AWS::Route53::HostedZone
    Properties:
      Name: shop.example.com

  Cdn:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Enabled: true
        Aliases: [www.shop.example.com, shop.example.com]
        Origins:
          - Id: web
            DomainName: web.shop.example.com
            CustomOriginConfig: { OriginProtocolPolicy: https-only }
          - Id: images
            DomainName: images.shop.example.com
            CustomOriginConfig: { OriginProtocolPolicy: https-only }
        DefaultCacheBehavior:
          TargetOriginId: web
          ViewerProtocolPolicy: redirect-to-https
          CachePolicyId: 658327ea-f89d-4fab-a63d-7e88639e58f6

  DataKey:
    Type: AWS::KMS::Key
    Properties:
      EnableKeyRotation: true

  Products:
    Type: AWS::RDS::DBInstance
    DeletionPolicy: Snapshot
    Properties:
      DBInstanceIdentifier: Storefront-Products
      Engine: postgres
      EngineVersion: "16"
      DBInstanceClass: db.m6g.large
      AllocatedStorage: "100"
      MasterUsername: shop
      ManageMasterUserPassword: true
      StorageEncrypted: true
      KmsKeyId: !Sub arn:aws:kms:${AWS::Region}:${AWS::AccountId}:alias/storefront
      BackupRetentionPeriod: 14
      PreferredMaintenanceWindow: Sun:03:00-Sun:04:00
      EnableCloudwatchLogsExports: [upgrade, postgresql]

  TaskRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: ecs-tasks.amazonaws.com
            Action: [sts:AssumeRole]
          - Effect: Allow
            Principal:
              AWS: "444455556666"
            Action: sts:AssumeRole
      Policies:
        - PolicyName: images
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [s3:PutObject, s3:GetObject]
                Resource: arn:aws:s3:::example-shop-images/*

  Cluster:
    Type: AWS::ECS::Cluster
    Properties:
      ClusterName: storefront
      Tags:
        - { Key: team, Value: shop }

  Web:
    Type: AWS::ECS::Service
    Properties:
      ServiceName: storefront
      Cluster: !Ref Cluster
      TaskDefinition: storefront:212
      DesiredCount: 8
      PlacementConstraints: []
      NetworkConfiguration:
        AwsvpcConfiguration:
          Subnets: [!Ref SubnetA, !Ref SubnetB]

  Renderers:
    Type: AWS::AutoScaling::AutoScalingGroup
    Properties:
      MinSize: "1"
      MaxSize: "4"
      LaunchTemplate: { LaunchTemplateName: renderer, Version: "9" }
      VPCZoneIdentifier: [!Ref SubnetA]
      NotificationConfigurations:
        - TopicARN: !Sub arn:aws:sns:${AWS::Region}:${AWS::AccountId}:renderer-events
          NotificationTypes: [autoscaling:EC2_INSTANCE_TERMINATE]

  Importer:
    Type: AWS::EC2::Instance
    Properties:
      ImageId: ami-0d3f5a7b9c1e2f480
      InstanceType: t4g.small
      SubnetId: !Ref SubnetA
      BlockDeviceMappings:
        - DeviceName: /dev/xvda
          Ebs: { VolumeSize: 40, Encrypted: true, KmsKeyId: !Ref DataKey }

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: /storefront/access
      Tags:
        - { Key: team, Value: shop }
        - { Key: team, Value: shop }

  LogReaders:
    Type: AWS::Logs::ResourcePolicy
    Properties:
      PolicyName: storefront-readers
      PolicyDocument: '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"444455556666"},"Action":"logs:FilterLogEvents","Resource":"*"}]}'

  Api:
    Type: AWS::ApiGateway::RestApi
    Properties:
      Name: storefront

  LiveStage:
    Type: AWS::ApiGateway::Stage
    Properties:
      RestApiId: !Ref Api
      StageName: live
      DeploymentId: k3x9qa
      AccessLogSetting:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: $context.requestId $context.status
      Tags:
        - { Key: team, Value: shop }

  SignupUrl:
    Type: AWS::Lambda::Url
    Properties:
      TargetFunctionArn: !Sub arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function:signup
      AuthType: AWS_IAM
      Cors:
        AllowHeaders: [Content-Type, X-Trace-Id]
        AllowMethods: [POST]
