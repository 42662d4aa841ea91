- name: payments-prod
  template: !Include templates/payments.yaml
  parameters: { Environment: prod, ApiCount: "6" }
  tags: { team: payments, env: prod }
  created: 412d ago
  updated: 9d ago
  checked: 4m ago
  termination_protection: true
  resources:
    - id: ApiGroup
      changes:
        - set: [/SecurityGroupIngress/-, { CidrIp: 0.0.0.0/0, FromPort: 22, IpProtocol: tcp, ToPort: 22 }]
    - id: Orders
      changes:
        - set: [/DelaySeconds, 50]
  nested:
    - name: Database
      template: !Include templates/payments-database.yaml
      checked: 4m ago

- name: payments-staging
  template: !Include templates/payments.yaml
  parameters: { Environment: staging }
  tags: { team: payments, env: staging }
  nested:
    - name: Database
      template: !Include templates/payments-database.yaml
