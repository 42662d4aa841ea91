AWSTemplateFormatVersion: "2010-09-09"
Description: Pages whoever is on call when AWS reports a problem

Resources:
  Pager:
    Type: AWS::SNS::Topic
    Properties:
      TopicName: pager

  HealthEvents:
    Type: AWS::Events::Rule
    Properties:
      Name: aws-health
      State: DISABLED # too noisy during the migration
      EventPattern:
        source: [aws.health]
      Targets:
        - Id: pager
          Arn: !Ref Pager
