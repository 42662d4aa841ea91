AWSTemplateFormatVersion: "2010-09-09"
Description: A container service behind an internal load balancer

Parameters:
  VpcId:
    Type: AWS::EC2::VPC::Id
    Default: vpc-04f1c2d7e8a9b3c60
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Default: subnet-0b7e41a9c3d5f2861,subnet-0c8f52bad4e6a3972
  Count:
    Type: Number
    Default: 2

Resources:
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: !Sub ${AWS::StackName} tasks and load balancer
      VpcId: !Ref VpcId
      SecurityGroupIngress:
        - { IpProtocol: tcp, FromPort: 8080, ToPort: 8080, CidrIp: 10.20.0.0/16 }

  Balancer:
    Type: AWS::ElasticLoadBalancingV2::LoadBalancer
    Properties:
      Name: !Ref AWS::StackName
      Scheme: internal
      SecurityGroups: [!Ref Group]
      Subnets: !Ref Subnets

  Targets:
    Type: AWS::ElasticLoadBalancingV2::TargetGroup
    Properties:
      Name: !Ref AWS::StackName
      Port: 8080
      Protocol: HTTP
      TargetType: ip
      VpcId: !Ref VpcId
      HealthCheckPath: /healthz

  Listener:
    Type: AWS::ElasticLoadBalancingV2::Listener
    Properties:
      LoadBalancerArn: !Ref Balancer
      Port: 8080
      Protocol: HTTP
      DefaultActions:
        - Type: forward
          TargetGroupArn: !Ref Targets

  Cluster:
    Type: AWS::ECS::Cluster
    Properties:
      ClusterName: !Ref AWS::StackName

  Task:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Ref AWS::StackName
      Cpu: "256"
      Memory: "512"
      NetworkMode: awsvpc
      ContainerDefinitions:
        - Name: app
          Image: !Sub ${AWS::AccountId}.dkr.ecr.${AWS::Region}.amazonaws.com/${AWS::StackName}:stable
          PortMappings:
            - ContainerPort: 8080

  Service:
    Type: AWS::ECS::Service
    DependsOn: Listener
    Properties:
      ServiceName: !Ref AWS::StackName
      Cluster: !Ref Cluster
      TaskDefinition: !Ref Task
      LaunchType: FARGATE
      DesiredCount: !Ref Count
      LoadBalancers:
        - { ContainerName: app, ContainerPort: 8080, TargetGroupArn: !Ref Targets }

  Dns:
    Type: AWS::Route53::RecordSet
    Properties:
      HostedZoneName: internal.example.com.
      Name: !Sub ${AWS::StackName}.internal.example.com
      Type: CNAME
      TTL: "60"
      ResourceRecords: [!GetAtt Balancer.DNSName]
