# The stacks where something has happened. A change's path is a JSON pointer into the live
# properties; `trail` is what CloudTrail saw.

# Someone opened SSH to the world in the console, and someone else slowed a queue down.
- name: payments-prod
  template: !Include templates/payments.yaml
  parameters: { Environment: prod, ApiCount: "6" }
  tags: { team: payments, env: prod }
  created: 412d ago
  updated: 9d ago
  checked: 4m ago
  termination_protection: true
  policy:
    Statement:
      - { Effect: Allow, Principal: "*", Action: "Update:*", Resource: "*" }
      - Effect: Deny
        Principal: "*"
        Action: ["Update:Replace", "Update:Delete"]
        Resource: [LogicalResourceId/Orders, LogicalResourceId/Receipts, LogicalResourceId/Database]
  hook_failures:
    - { hook: "Example::Guard::NoOpenIngress", resource: ApiGroup, at: 10d ago, reason: Port 22 may not be open to 0.0.0.0/0 }
  resources:
    - id: ApiGroup
      updated: 9d ago
      changes:
        - set: [/SecurityGroupIngress/-, { CidrIp: 0.0.0.0/0, FromPort: 22, IpProtocol: tcp, ToPort: 22 }]
      trail:
        - name: AuthorizeSecurityGroupIngress
          at: 9d ago
          by: ci-deploy/release-4182
          via: { service: cloudformation.amazonaws.com }
          request:
            groupId: !Ref ApiGroup
            ipPermissions:
              items: [{ ipProtocol: tcp, fromPort: 9100, toPort: 9100, ipRanges: { items: [{ cidrIp: 10.20.8.0/24 }] } }]
        - name: AuthorizeSecurityGroupIngress
          at: 52m ago
          by: Developer/payments-dev
          via: cli
          error: Client.UnauthorizedOperation
          request: &open-ssh
            groupId: !Ref ApiGroup
            ipPermissions:
              items: [{ ipProtocol: tcp, fromPort: 22, toPort: 22, ipRanges: { items: [{ cidrIp: 0.0.0.0/0 }] } }]
        - { name: DescribeSecurityGroups, at: 48m ago, by: BreakGlass/db-support, request: { groupId: !Ref ApiGroup } }
        - { name: AuthorizeSecurityGroupIngress, at: 47m ago, by: BreakGlass/db-support, request: *open-ssh }
        - name: CreateTags
          at: 20m ago
          by: Tagger/cost-allocation
          via: cli
          request:
            resourcesSet: { items: [{ resourceId: !Ref ApiGroup }] }
            tagSet: { items: [{ key: team, value: payments }] }
    # The role declares no managed policies, so AWS does not compare them and calls it IN_SYNC.
    - id: ApiRole
      manual:
        - attach_policy: arn:aws:iam::aws:policy/AdministratorAccess
      trail:
        - name: AttachRolePolicy
          at: 41m ago
          by: BreakGlass/db-support
          request: { roleName: !Ref ApiRole, policyArn: "arn:aws:iam::aws:policy/AdministratorAccess" }
    - id: Orders
      changes:
        - set: [/DelaySeconds, 50]
      trail:
        - name: SetQueueAttributes
          at: 2d ago
          by: Developer/payments-dev
          via: cli
          indexed_by: nothing
          request: { queueUrl: !Ref Orders, attributes: { DelaySeconds: "50" } }
  nested:
    - name: Database
      template: !Include templates/payments-database.yaml
      checked: 4m ago

# A function was stopped during an incident. No template declares its concurrency, so AWS says IN_SYNC.
- name: fraud-scorer
  template: !Include templates/worker.yaml
  parameters: { Memory: "1024" }
  tags: { team: payments, env: prod }
  created: 150d ago
  checked: 50m ago
  resources:
    - id: Worker
      changes:
        - set: [/ReservedConcurrentExecutions, 0]
      trail:
        - name: PutFunctionConcurrency20171031
          at: 70m ago
          by: Admin/oncall
          via: cli
          request: { functionName: !Ref Worker, reservedConcurrentExecutions: 0 }

# A clean-up job deleted a table.
- name: user-sessions
  template: !Include templates/table.yaml
  tags: { team: identity, env: prod }
  created: 300d ago
  checked: 35m ago
  resources:
    - id: Table
      changes: [delete]
      trail:
        - { name: DeleteTable, at: 3h ago, by: Janitor/nightly-cleanup, via: cli, request: { tableName: !Ref Table } }

# A policy was widened to get a build through.
- name: ci-deploy
  template: !Include templates/deploy-role.json
  tags: { team: platform, env: prod }
  created: 500d ago
  updated: 40d ago
  checked: 2h ago
  resources:
    - id: DeployPolicy
      changes:
        - set: [/PolicyDocument/Statement/-, { Sid: Temporary, Effect: Allow, Action: "s3:*", Resource: "*" }]
      trail:
        - name: CreatePolicyVersion
          at: 6d ago
          by: Admin/release-captain
          request:
            policyArn: !Ref DeployPolicy
            setAsDefault: true
            policyDocument: !Sub '{"Version":"2012-10-17","Statement":[{"Sid":"Artifacts","Effect":"Allow","Action":"s3:PutObject","Resource":"arn:aws:s3:::artifacts-${AWS::AccountId}/*"},{"Sid":"Deploy","Effect":"Allow","Action":["cloudformation:CreateChangeSet","cloudformation:ExecuteChangeSet"],"Resource":"*"},{"Sid":"Temporary","Effect":"Allow","Action":"s3:*","Resource":"*"}]}'

# A secret was rotated by hand, and debug logging left on.
- name: notifier
  template: !Include templates/notifier.yaml
  parameters: { WebhookToken: demo-token-from-the-template }
  tags: { team: messaging, env: prod }
  created: 220d ago
  updated: 15d ago
  checked: 3h ago
  resources:
    - id: Sender
      changes:
        - set: [/Environment/Variables/LOG_LEVEL, debug]
        - set: [/Environment/Variables/WEBHOOK_TOKEN, demo-token-rotated-by-hand]
      trail:
        - { name: UpdateFunctionConfiguration20150331v2, at: 1d ago, by: Admin/oncall, request: { functionName: !Ref Sender, environment: {} } }

# The key cannot be read, and the domain's type has no drift detection.
- name: search
  template: !Include templates/search.yaml
  tags: { team: search, env: prod }
  created: 260d ago
  checked: 1h ago
  resources:
    - id: IndexKey
      unreadable:
        unknown: "User: arn:aws:sts::111122223333:assumed-role/OnCall/oncall is not authorized to perform: kms:DescribeKey because no resource-based policy allows the kms:DescribeKey action"
    - id: Index
      unsupported: true

# A deployment is in flight.
- name: checkout
  template: !Include templates/service.yaml
  parameters: { Count: "6" }
  tags: { team: shop, env: prod }
  status: UPDATE_IN_PROGRESS
  status_reason: User Initiated
  created: 190d ago
  updated: 2m ago

# Tonight's incident. The stack was in sync when it was last checked, and then a script that saves costs
# cut its function's timeout. On call raised the queue's timeout, and put it back when that did not help.
- name: checkout-orders
  template: !Include templates/worker.yaml
  tags: { team: shop, env: prod }
  created: 190d ago
  checked: 7h ago
  resources:
    - id: Worker
      unnoticed: true
      changes:
        - set: [/Timeout, 3]
      trail:
        - { name: UpdateFunctionConfiguration20150331v2, at: 64m ago, by: Admin/cost-review, via: cli, request: { functionName: !Ref Worker, timeout: 3 } }
    - id: Jobs
      trail:
        - { name: SetQueueAttributes, at: 33m ago, by: Admin/oncall, request: { queueUrl: !Ref Jobs, attributes: { VisibilityTimeout: "900" } } }
        - { name: SetQueueAttributes, at: 26m ago, by: Admin/oncall, request: { queueUrl: !Ref Jobs, attributes: { VisibilityTimeout: "360" } } }

# Autoscaling owns the count: drift to accept. Reverting it would replace the task definition.
- name: catalog
  template: !Include templates/service.yaml
  parameters: { Count: "4" }
  tags: { team: shop, env: prod }
  created: 330d ago
  updated: 21d ago
  checked: 5h ago
  resources:
    - id: Service
      changes:
        - set: [/DesiredCount, 6]
      trail:
        - name: UpdateService
          at: 6h ago
          by: AWSServiceRoleForApplicationAutoScaling_ECSService/AutoScaling-UpdateDesiredCapacity
          via: { service: ecs.application-autoscaling.amazonaws.com }
          request: { cluster: catalog, service: catalog, desiredCount: 6 }
    - id: Task
      phantom_replacement: ContainerDefinitions

# In sync when it was last checked. Only a new detection shows that the bucket is now open.
- name: customer-exports
  template: !Include templates/bucket.yaml
  tags: { team: data, env: prod }
  created: 120d ago
  checked: 6d ago
  resources:
    - id: Bucket
      unnoticed: true
      changes:
        - set: [/PublicAccessBlockConfiguration/BlockPublicPolicy, false]
        - set: [/PublicAccessBlockConfiguration/RestrictPublicBuckets, false]
      trail:
        - name: PutBucketPublicAccessBlock
          at: 4h ago
          by: partner-sync
          via: cli
          request:
            bucketName: !Ref Bucket
            PublicAccessBlockConfiguration: { BlockPublicAcls: true, BlockPublicPolicy: false, IgnorePublicAcls: true, RestrictPublicBuckets: false }
    # AWS does not check bucket policies at all.
    - id: TlsOnly
      changes:
        - set:
            - /PolicyDocument/Statement/-
            - &public { Sid: Partners, Effect: Allow, Principal: "*", Action: "s3:GetObject", Resource: !Sub "${Bucket.Arn}/*" }
      trail:
        - name: PutBucketPolicy
          at: 4h ago
          by: partner-sync
          via: cli
          request:
            bucketName: !Ref Bucket
            bucketPolicy:
              Version: "2012-10-17"
              Statement:
                - { Effect: Deny, Principal: "*", Action: "s3:*", Resource: !Sub "${Bucket.Arn}/*", Condition: { Bool: { "aws:SecureTransport": "false" } } }
                - *public

# Deployed since it was last checked.
- name: invoice-mailer
  template: !Include templates/worker.yaml
  tags: { team: billing, env: prod }
  created: 170d ago
  checked: 12d ago
  updated: 1d ago
  resources:
    - { id: Worker, updated: 1d ago }
    - { id: WorkerLogs, membership: added_since_check }

# AWS sums the stack up as in sync, though one of its resources is not.
- name: webhook-relay
  template: !Include templates/worker.yaml
  tags: { team: messaging, env: prod }
  created: 95d ago
  checked: 8h ago
  roll_up: IN_SYNC
  resources:
    - id: Worker
      changes:
        - set: [/Timeout, 300]

# Made with the CDK.
- name: AnalyticsPipeline
  template: !Include templates/analytics.cdk.json
  tags: { team: data, env: prod }
  created: 140d ago
  updated: 18d ago
  checked: 9h ago
  resources:
    - id: Lake9F3B60D4
      changes:
        - set: [/VersioningConfiguration/Status, Suspended]
      trail:
        - name: PutBucketVersioning
          at: 11d ago
          by: Admin/cost-review
          request: { bucketName: !Ref Lake9F3B60D4, VersioningConfiguration: { Status: Suspended } }

# The bucket comes from a module, and has gained a tag.
- name: audit-logs
  template: !Include templates/audit-logs.yaml
  processed: !Include templates/audit-logs.processed.yaml
  tags: { team: security, env: prod }
  created: 600d ago
  checked: 1d ago
  termination_protection: true
  resources:
    - id: ArchiveBucket
      module: ["Example::Storage::LockedBucket::MODULE", Archive]
      changes:
        - set: [/Tags/-, { Key: reviewed, Value: q3 }]

# Its creation failed, so nothing of it is live.
- name: ml-experiments
  template: !Include templates/worker.yaml
  parameters: { Memory: "20480" }
  tags: { team: data, env: dev }
  status: ROLLBACK_COMPLETE
  status_reason: "The following resource(s) failed to create: [Worker]."
  created: 16d ago

# Stuck, but it can still be checked.
- name: legacy-billing
  template: !Include templates/service.yaml
  tags: { team: billing, env: prod }
  status: UPDATE_ROLLBACK_FAILED
  status_reason: "The following resource(s) failed to update: [Service]."
  created: 900d ago
  updated: 75d ago
  checked: 30d ago

# Deleted, but ListStacks shows it for 90 days.
- name: load-test
  template: !Include templates/worker.yaml
  status: DELETE_COMPLETE
  created: 25d ago
  updated: 24d ago

# Another region has drift of its own.
- name: thumbnails-us
  region: us-east-1
  template: !Include templates/worker.yaml
  parameters: { Memory: "512" }
  tags: { team: shop, env: prod }
  created: 80d ago
  checked: 10h ago
  resources:
    - id: Worker
      changes:
        - set: [/MemorySize, 2048]
      trail:
        - { name: UpdateFunctionConfiguration20150331v2, at: 4d ago, by: Admin/oncall, request: { functionName: !Ref Worker, memorySize: 2048 } }
