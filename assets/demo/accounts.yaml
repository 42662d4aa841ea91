# Every product has an account for every stage, named PRODUCT-STAGE: 300 in all.
# The home account, prod, is the 301st.

stages: # each with its organizational unit
  prod: Production
  staging: PreProduction
  dev: Development
  data: Data
  sandbox: Sandboxes

products: [
  accounts, ads, affiliates, analytics, archive, auth, billing, blog, bookings, carriers,
  catalog, chat, checkout, compliance, content, coupons, crm, customs, delivery, devices,
  email, experiments, finance, forecasting, fraud, gifts, helpdesk, identity, images, insights,
  inventory, invoicing, kiosk, labels, ledger, loyalty, maps, marketplace, messaging, mobile,
  onboarding, partners, payouts, pricing, procurement, recruiting, refunds, returns, reviews, routing,
  search, sellers, shipping, stores, subscriptions, tax, tracking, translation, video, warehouse,
]

# The accounts where something has happened have ids that are easy to type. Other ids are made up.
ids:
  billing-prod: "444455556666"
  mobile-dev: "555566667777"
  search-staging: "777788889999"
  kiosk-sandbox: "222233334444"
  partners-data: "333344445555"
