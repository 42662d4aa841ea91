- name: Example::Guard::NoOpenIngress
  mode: FAIL
  types: [AWS::EC2::SecurityGroup]

- name: Example::Guard::Encryption
  mode: WARN
  types: [AWS::SQS::Queue, AWS::S3::Bucket, AWS::DynamoDB::Table, AWS::RDS::DBInstance]
