AWSTemplateFormatVersion: "2010-09-09"
Description: Card payments API, its order queue and its ledger database

Parameters:
  Environment:
    Type: String
    AllowedValues: [prod, staging, dev]
  VpcId:
    Type: AWS::EC2::VPC::Id
    Default: vpc-04f1c2d7e8a9b3c60
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Default: subnet-0b7e41a9c3d5f2861,subnet-0c8f52bad4e6a3972
  ApiCount:
    Type: Number
    Default: 2

Conditions:
  IsProd: !Equals [!Ref Environment, prod]

Resources:
  # Only the load balancer's subnets and the monitoring hosts reach the API.
  ApiGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: Payments API tasks
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - IpProtocol: tcp
          FromPort: 443
          ToPort: 443
          CidrIp: 10.20.0.0/16
        - IpProtocol: tcp
          FromPort: 9100 # metrics
          ToPort: 9100
          CidrIp: 10.20.8.0/24
      Tags:
        - Key: team
          Value: payments

  Orders:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub payments-${Environment}-orders
      DelaySeconds: 5 # lets the ledger write settle first
      VisibilityTimeout: 120
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt OrdersDeadLetters.Arn
        maxReceiveCount: 5

  OrdersDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub payments-${Environment}-orders-dead
      MessageRetentionPeriod: 1209600

  Receipts:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub payments-${Environment}-receipts-${AWS::AccountId}
      VersioningConfiguration:
        Status: Enabled
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal:
              Service: ecs-tasks.amazonaws.com
            Action: sts:AssumeRole
      Policies:
        - PolicyName: take-payments
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt Orders.Arn
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${Receipts.Arn}/*

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /payments/${Environment}/api
      RetentionInDays: !If [IsProd, 365, 14]

  Cluster:
    Type: AWS::ECS::Cluster
    Properties:
      ClusterName: !Sub payments-${Environment}

  ApiTask:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub payments-${Environment}
      Cpu: "512"
      Memory: "1024"
      NetworkMode: awsvpc
      RequiresCompatibilities: [FARGATE]
      TaskRoleArn: !GetAtt ApiRole.Arn
      ContainerDefinitions:
        - Name: api
          Image: !Sub ${AWS::AccountId}.dkr.ecr.${AWS::Region}.amazonaws.com/payments:4.18.2
          Environment:
            - Name: ORDERS_QUEUE
              Value: !Ref Orders

  Service:
    Type: AWS::ECS::Service
    Properties:
      ServiceName: !Sub payments-${Environment}
      Cluster: !Ref Cluster
      TaskDefinition: !Ref ApiTask
      LaunchType: FARGATE
      DesiredCount: !Ref ApiCount
      NetworkConfiguration:
        AwsvpcConfiguration:
          SecurityGroups: [!Ref ApiGroup]
          Subnets: !Ref Subnets

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: IsProd
    Properties:
      AlarmDescription: An order could not be charged
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - Name: QueueName
          Value: !GetAtt OrdersDeadLetters.QueueName
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold

  Database:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: https://example-templates.s3.amazonaws.com/payments-database.yaml
      Parameters:
        Environment: !Ref Environment
        VpcId: !Ref VpcId
        ClientGroup: !Ref ApiGroup

  # Loads the currency table on the first deployment.
  Seed:
    Type: Custom::Seed
    DependsOn: Database
    Properties:
      ServiceToken: !Sub arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function:database-seeder
      Dataset: currencies

Outputs:
  OrdersQueueUrl:
    Value: !Ref Orders
