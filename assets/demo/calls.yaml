# What CloudTrail saw besides the calls on the stacks' resources.

- service: ssm
  every_seconds: 300
  event: { name: UpdateInstanceInformation, at: 12h ago, by: Bastion/i-0b7e2c94a1d35f608, via: cli, request: { instanceId: i-0b7e2c94a1d35f608 } }

- service: logs
  every_seconds: 420
  event: { name: CreateLogStream, at: 12h ago, by: Worker/checkout-orders, via: cli, request: { logGroupName: /aws/lambda/checkout-orders } }

- service: kms
  every_seconds: 1500
  event: { name: CreateGrant, at: 12h ago, by: AWSServiceRoleForRDS/rds, via: { service: rds.amazonaws.com }, request: { keyId: alias/aws/rds } }

# The person who opened the port also made a key for a user that no stack has.
- service: iam
  region: us-east-1
  event: { name: CreateAccessKey, at: 38m ago, by: BreakGlass/db-support, request: { userName: db-export } }
