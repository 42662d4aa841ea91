# A later instance replaces an earlier one in the same account and region.

# Three drifted and two failed, in 300 accounts.
- name: security-baseline
  service_managed: true
  managed_execution: true
  stack:
    template: !Include templates/security-baseline.yaml
    created: 380d ago
    updated: 12d ago
    checked: 7h ago
  instances:
    - account: "*"
    - account: billing-prod
      resources:
        - id: AuditTrail
          changes:
            - set: [/IsLogging, false]
          trail:
            - { name: StopLogging, at: 19h ago, by: Admin/cost-review, via: cli, indexed_by: arn, request: { name: !GetAtt AuditTrail.Arn } }
    - account: search-staging
      resources:
        - id: AuditRole
          changes:
            - set: [/ManagedPolicyArns/-, "arn:aws:iam::aws:policy/AdministratorAccess"]
          trail:
            - name: AttachRolePolicy
              at: 2d ago
              by: Developer/search-team
              request: { roleName: security-audit, policyArn: "arn:aws:iam::aws:policy/AdministratorAccess" }
    - account: mobile-dev
      resources:
        - id: SecurityAlerts
          changes: [delete]
          trail:
            - { name: DeleteTopic, at: 3d ago, by: Janitor/nightly-cleanup, via: cli, request: { topicArn: !Ref SecurityAlerts } }
    - account: kiosk-sandbox
      status: FAILED
      has_stack: false
      reason: "ResourceLogicalId:AuditRole, ResourceType:AWS::IAM::Role, ResourceStatusReason:security-audit already exists."
    - account: partners-data
      status: FAILED
      has_stack: false
      reason: "Not authorized to perform cloudformation:CreateStack, with an explicit deny in a service control policy."

# One script made the same change in every sandbox, and one account differs from the rest.
- name: log-retention
  service_managed: true
  stack:
    template: !Include templates/log-retention.yaml
    created: 200d ago
    checked: 1d ago
  instances:
    - account: "*-sandbox"
      resources:
        - id: ApplicationLogs
          changes:
            - set: [/RetentionInDays, 7]
          trail:
            - name: PutRetentionPolicy
              at: 5d ago
              by: Janitor/nightly-cleanup
              via: cli
              request: { logGroupName: /applications, retentionInDays: 7 }
    - account: fraud-sandbox
      resources:
        - id: ApplicationLogs
          changes:
            - remove: /RetentionInDays

# Self-managed, in three regions. One instance was edited directly, which AWS calls in sync.
- name: health-paging
  stack:
    template: !Include templates/paging.yaml
    created: 150d ago
    checked: 2d ago
  instances:
    - { account: "s*-prod", region: eu-west-1 }
    - { account: "s*-prod", region: us-east-1 }
    - { account: "s*-prod", region: ap-southeast-2 }
    - { account: shipping-prod, region: us-east-1, template: !Include templates/paging.edited.yaml }

# Never checked.
- name: team-buckets
  stack:
    template: !Include templates/team-bucket.yaml
    created: 20d ago
  instances:
    - account: "f*-data"
