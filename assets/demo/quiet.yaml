# The stacks that match their templates. Those without `checked` have never been checked.

- name: payments-staging
  template: !Include templates/payments.yaml
  parameters: { Environment: staging }
  tags: { team: payments, env: staging }
  nested:
    - name: Database
      template: !Include templates/payments-database.yaml

- name: edge-network
  template: !Include templates/network.yaml
  parameters: { Prefix: "10.20" }
  tags: { team: platform, env: prod }
  created: 700d ago
  checked: 6d ago

- name: data-network
  template: !Include templates/network.yaml
  parameters: { Prefix: "10.30" }
  tags: { team: platform, env: prod }
  created: 420d ago
  checked: 2d ago

- name: carts
  template: !Include templates/table.yaml
  tags: { team: shop, env: prod }
  created: 280d ago
  checked: 3h ago

- name: feature-flags
  template: !Include templates/table.yaml
  tags: { team: platform, env: prod }
  created: 350d ago
  checked: 5h ago

- name: rate-limits
  template: !Include templates/table.yaml
  tags: { team: platform, env: prod }
  created: 60d ago

- name: reviews
  template: !Include templates/service.yaml
  tags: { team: shop, env: prod }
  created: 240d ago
  checked: 4h ago

- name: shipping-quotes
  template: !Include templates/service.yaml
  parameters: { Count: "3" }
  tags: { team: logistics, env: prod }
  created: 130d ago
  checked: 7h ago

- name: recommendations
  template: !Include templates/service.yaml
  tags: { team: data, env: prod }
  created: 8d ago

- name: thumbnails
  template: !Include templates/worker.yaml
  parameters: { Memory: "512" }
  tags: { team: shop, env: prod }
  created: 310d ago
  checked: 2h ago

- name: label-printer
  template: !Include templates/worker.yaml
  tags: { team: logistics, env: prod }
  created: 90d ago
  checked: 1d ago

- name: notifier-staging
  template: !Include templates/notifier.yaml
  parameters: { WebhookToken: "demo-token-for-staging" }
  tags: { team: messaging, env: staging }
  created: 220d ago
  checked: 3h ago

- name: artifacts
  template: !Include templates/bucket.yaml
  tags: { team: platform, env: prod }
  created: 800d ago
  checked: 11h ago

- name: database-backups
  template: !Include templates/bucket.yaml
  tags: { team: platform, env: prod }
  created: 640d ago
  checked: 11h ago

- name: health-alerts
  template: !Include templates/paging.yaml
  tags: { team: platform, env: prod }
  created: 450d ago
  checked: 3d ago

- name: network-us
  region: us-east-1
  template: !Include templates/network.yaml
  parameters: { Prefix: "10.40" }
  tags: { team: platform, env: prod }
  created: 400d ago
  checked: 10h ago

- name: assets-cdn
  region: us-east-1
  template: !Include templates/cdn.yaml
  tags: { team: shop, env: prod }
  created: 520d ago
  checked: 10h ago

- name: carts-us
  region: us-east-1
  template: !Include templates/table.yaml
  tags: { team: shop, env: prod }
  created: 80d ago

- name: network-dr
  region: eu-central-1
  template: !Include templates/network.yaml
  parameters: { Prefix: "10.50" }
  tags: { team: platform, env: prod }
  created: 210d ago
  checked: 14d ago

- name: backups-dr
  region: eu-central-1
  template: !Include templates/bucket.yaml
  tags: { team: platform, env: prod }
  created: 210d ago
  checked: 14d ago

- name: network-apac
  region: ap-southeast-2
  template: !Include templates/network.yaml
  parameters: { Prefix: "10.60" }
  tags: { team: platform, env: prod }
  created: 45d ago
