# Forty differences that mean nothing hide one that does: the database's backups were turned off.
- name: storefront
  template: !Include templates/storefront.yaml
  tags: { team: shop, env: prod }
  created: 1100d ago
  updated: 26d ago
  checked: 25m ago
  resources:
    - id: Products
      changes:
        - set: [/DBInstanceIdentifier, storefront-products]
        - set: [/EngineVersion, "16.8"]
        - set: [/AllocatedStorage, 100]
        - set: [/KmsKeyId, !GetAtt DataKey.Arn]
        - set: [/BackupRetentionPeriod, 0] # the real one
        - set: [/PreferredMaintenanceWindow, "sun:03:00-sun:04:00"]
        - set: [/EnableCloudwatchLogsExports, [postgresql, upgrade]]
      trail:
        - name: ModifyDBInstance
          at: 8d ago
          by: Admin/cost-review
          request: { dBInstanceIdentifier: storefront-products, backupRetentionPeriod: 0, applyImmediately: true }
    - id: SubnetA
      changes:
        - set: [/Ipv6CidrBlock, "2001:db8:20:4000::/64"]
    - id: SubnetB
      changes:
        - set: [/Ipv6CidrBlock, "2001:db8:20:4100::/64"]
    - id: WebGroup
      changes:
        - set: [/SecurityGroupIngress/0/IpProtocol, tcp]
        - set: [/SecurityGroupIngress/1/IpProtocol, tcp]
        - set: [/SecurityGroupIngress/2/CidrIpv6, "2001:db8:20::/48"]
    - id: CacheGroup
      changes:
        - set: [/SecurityGroupIngress/0/IpProtocol, tcp]
        - set: [/SecurityGroupIngress/1/IpProtocol, udp]
    - id: Zone
      changes:
        - set: [/Name, shop.example.com.]
    - id: Cdn
      changes:
        - set: [/DistributionConfig/Aliases, [shop.example.com, www.shop.example.com]]
        - remove: /DistributionConfig/Origins/0
        - set:
            - /DistributionConfig/Origins/-
            - { Id: web, DomainName: web.shop.example.com, CustomOriginConfig: { OriginProtocolPolicy: https-only } }
    - id: TaskRole
      changes:
        - set: [/AssumeRolePolicyDocument/Statement/0/Action, "sts:AssumeRole"]
        - set: [/AssumeRolePolicyDocument/Statement/1/Principal/AWS, "arn:aws:iam::444455556666:root"]
        - set: [/Policies/0/PolicyDocument/Statement/0/Action, ["s3:GetObject", "s3:PutObject"]]
    - id: Cluster
      changes:
        - set: [/Tags/-, { Key: "aws:cloudformation:stack-name", Value: storefront }]
        - set: [/Tags/-, { Key: "aws:cloudformation:logical-id", Value: Cluster }]
    - id: Web
      changes:
        - remove: /PlacementConstraints
        - set: [/NetworkConfiguration/AwsvpcConfiguration/Subnets, [!Ref SubnetB, !Ref SubnetA]]
    - id: Renderers
      changes:
        - set: [/MinSize, 1]
        - set: [/MaxSize, 4]
        - set: [/NotificationConfigurations/0/NotificationTypes, "autoscaling:EC2_INSTANCE_TERMINATE"]
    - id: Importer
      changes:
        - set: [/BlockDeviceMappings/0/Ebs/KmsKeyId, !GetAtt DataKey.Arn]
    - id: AccessLogs
      changes:
        - remove: /Tags/1
    - id: LogReaders
      changes:
        - set:
            - /PolicyDocument
            - '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::444455556666:root"},"Action":"logs:FilterLogEvents","Resource":"*"}]}'
    - id: LiveStage
      changes:
        - set: [/AccessLogSetting/DestinationArn, !Sub "arn:aws:logs:${AWS::Region}:${AWS::AccountId}:log-group:/storefront/access"]
        - remove: /Tags
    - id: SignupUrl
      changes:
        - set: [/Cors/AllowHeaders, [content-type, x-trace-id]]
