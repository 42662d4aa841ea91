# Every kind of resource that ministack provisions and a live read covers. See `.ci/interop`.
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      RoleName: live-role
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: lambda.amazonaws.com }, Action: "sts:AssumeRole" }]
      ManagedPolicyArns: [!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement: [{ Effect: Allow, Action: "sns:Publish", Resource: !Ref Topic }]
  Uploader:
    Type: AWS::IAM::Role
    Properties:
      RoleName: live-uploader
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Principal: { Service: ec2.amazonaws.com }, Action: "sts:AssumeRole" }]
  RolePolicy:
    Type: AWS::IAM::Policy
    Properties:
      PolicyName: default
      Roles: [!Ref Role]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt Queue.Arn }]
  SharedPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Roles: [!Ref Role]
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "s3:GetObject", Resource: !Sub "${Assets.Arn}/*" }]
  Assets:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: live-assets
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
  AssetsPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Assets
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: "s3:*"
            Resource: [!GetAtt Assets.Arn, !Sub "${Assets.Arn}/*"]
            Condition: { Bool: { "aws:SecureTransport": false } }
  Uploads:
    Type: AWS::S3::Bucket
    Properties: { BucketName: live-uploads }
  Queue:
    Type: AWS::SQS::Queue
    Properties: { QueueName: live-queue }
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Queue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: sns.amazonaws.com }
            Action: "sqs:SendMessage"
            Resource: !GetAtt Queue.Arn
            Condition: { ArnEquals: { "aws:SourceArn": !Ref Topic } }
  Topic:
    Type: AWS::SNS::Topic
    Properties: { TopicName: live-topic }
  TopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref Topic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Principal: { AWS: !Ref "AWS::AccountId" }, Action: "sns:Publish", Resource: !Ref Topic }
  PlainTopic:
    Type: AWS::SNS::Topic
  Subscription:
    Type: AWS::SNS::Subscription
    Properties:
      TopicArn: !Ref Topic
      Protocol: sqs
      Endpoint: !GetAtt Queue.Arn
      RawMessageDelivery: true
      FilterPolicy: { level: [high] }
  Function:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: live-function
      Runtime: python3.13
      Handler: index.handle
      Role: !GetAtt Role.Arn
      Code: { ZipFile: "def handle(event, context): pass" }
  Permission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !GetAtt Function.Arn
      Action: "lambda:InvokeFunction"
      Principal: sns.amazonaws.com
      SourceArn: !Ref Topic
  Url:
    Type: AWS::Lambda::Url
    Properties: { TargetFunctionArn: !Ref Function, AuthType: AWS_IAM }
  Vpc:
    Type: AWS::EC2::VPC
    Properties: { CidrBlock: 10.8.0.0/16 }
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: live
      VpcId: !Ref Vpc
      SecurityGroupIngress: [{ IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 10.8.0.0/16 }]
  Gateway:
    Type: AWS::EC2::InternetGateway
  Attachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Properties: { VpcId: !Ref Vpc, InternetGatewayId: !Ref Gateway }
  Routes:
    Type: AWS::EC2::RouteTable
    Properties: { VpcId: !Ref Vpc }
  DefaultRoute:
    Type: AWS::EC2::Route
    DependsOn: Attachment
    Properties: { RouteTableId: !Ref Routes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref Gateway }
  Zone:
    Type: AWS::Route53::HostedZone
    Properties: { Name: live.example }
  Record:
    Type: AWS::Route53::RecordSet
    Properties: { HostedZoneId: !Ref Zone, Name: www.live.example, Type: A, TTL: 300, ResourceRecords: [192.0.2.1] }
