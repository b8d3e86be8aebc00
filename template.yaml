# Written by `tadka build` from functions/. Do not edit.
AWSTemplateFormatVersion: '2010-09-09'
Transform: AWS::Serverless-2016-10-31
Description: The Tadka project examples, in its sandbox environment
Parameters:
  AlarmTopic:
    Type: String
    Description: The ARN of an SNS topic for the alarms to notify, if any
    Default: ''
  Environment:
    Type: String
    Description: The environment that the template was built for
    Default: sandbox
    AllowedValues:
    - sandbox
  JobUrl:
    Type: String
    Description: The start of job.url, which a job's id follows
    Default: http://127.0.0.1:8080/jobs/
Conditions:
  HasAlarmTopic:
    Fn::Not:
    - Fn::Equals:
      - Ref: AlarmTopic
      - ''
Resources:
  AllowHintsCloseBooks:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipeCloseBooks
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_close-books
  AllowHintsDemo:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipeDemo
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_demo
  AllowHintsNotify:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipeNotify
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_notify
  AllowHintsOnboarding:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipeOnboarding
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_onboarding
  AllowHintsPartnerOrders:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipePartnerOrders
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_partner-orders
  AllowHintsPriceOrder:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipePriceOrder
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_price-order
  AllowHintsReserveStock:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipeReserveStock
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_reserve-stock
  AllowHintsTotalInvoice:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: RecipeTotalInvoice
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Bus}/${AWS::StackName}_total-invoice
  AllowSweeperTick:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName:
        Ref: Sweeper
      Principal: events.amazonaws.com
      SourceArn:
        Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${AWS::StackName}__sweeper
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
        - ServerSideEncryptionByDefault:
            SSEAlgorithm: AES256
      LifecycleConfiguration:
        Rules:
        - AbortIncompleteMultipartUpload:
            DaysAfterInitiation: 1
          Id: unfinished-uploads
          Status: Enabled
        - ExpirationInDays: 7
          Id: keep-7
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '7'
        - ExpirationInDays: 35
          Id: keep-35
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '35'
        - ExpirationInDays: 70
          Id: keep-70
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '70'
        - ExpirationInDays: 140
          Id: keep-140
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '140'
        - ExpirationInDays: 280
          Id: keep-280
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '280'
        - ExpirationInDays: 560
          Id: keep-560
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '560'
        - ExpirationInDays: 1120
          Id: keep-1120
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '1120'
        - ExpirationInDays: 2240
          Id: keep-2240
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '2240'
        - ExpirationInDays: 4480
          Id: keep-4480
          Status: Enabled
          TagFilters:
          - Key: keep
            Value: '4480'
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Bucket:
        Ref: Bucket
      PolicyDocument:
        Statement:
        - Action:
          - s3:*
          Condition:
            Bool:
              aws:SecureTransport: 'false'
          Effect: Deny
          Principal: '*'
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
        Version: '2012-10-17'
  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name:
        Fn::Sub: ${AWS::StackName}__hints
  DeadLetters:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 1209600
      QueueName:
        Fn::Sub: ${AWS::StackName}__dead-letters
      SqsManagedSseEnabled: true
  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: Events could not be delivered; run tadka dead-letters list
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
      - Name: QueueName
        Value:
          Fn::GetAtt:
          - DeadLetters
          - QueueName
      EvaluationPeriods: 1
      MetricName: ApproximateNumberOfMessagesVisible
      Namespace: AWS/SQS
      Period: 60
      Statistic: Maximum
      Threshold: 0
      TreatMissingData: notBreaching
  DeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      PolicyDocument:
        Statement:
        - Action:
          - sqs:SendMessage
          Condition:
            ArnLike:
              aws:SourceArn:
                Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*
          Effect: Allow
          Principal:
            Service: events.amazonaws.com
          Resource:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Version: '2012-10-17'
      Queues:
      - Ref: DeadLetters
  Delivery:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Condition:
            StringEquals:
              aws:SourceAccount:
                Ref: AWS::AccountId
          Effect: Allow
          Principal:
            Service: events.amazonaws.com
        - Action: sts:AssumeRole
          Condition:
            StringEquals:
              aws:SourceAccount:
                Ref: AWS::AccountId
          Effect: Allow
          Principal:
            Service: scheduler.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - lambda:InvokeFunction
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}_*
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          Version: '2012-10-17'
        PolicyName: tadka
  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: A job failed
      ComparisonOperator: GreaterThanThreshold
      DatapointsToAlarm: 1
      Dimensions:
      - Name: Stack
        Value:
          Ref: AWS::StackName
      EvaluationPeriods: 15
      MetricName: Failures
      Namespace: Tadka
      Period: 60
      Statistic: Sum
      Threshold: 0
      TreatMissingData: notBreaching
  FolderBatches:
    Type: AWS::Serverless::Application
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Properties:
      Location: .tadka/build/batches.yaml
      Parameters:
        Bucket:
          Ref: Bucket
        DeadLetters:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Delivery:
          Fn::GetAtt:
          - Delivery
          - Arn
        JobUrl:
          Ref: JobUrl
        Logs:
          Ref: Logs
        RuntimeSql:
          Ref: RuntimeSql
        Stack:
          Ref: AWS::StackName
        Table:
          Ref: Table
  FolderEmail:
    Type: AWS::Serverless::Application
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Properties:
      Location: .tadka/build/email.yaml
      Parameters:
        Bucket:
          Ref: Bucket
        DeadLetters:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Delivery:
          Fn::GetAtt:
          - Delivery
          - Arn
        JobUrl:
          Ref: JobUrl
        Logs:
          Ref: Logs
        RuntimeCore:
          Ref: RuntimeCore
        Stack:
          Ref: AWS::StackName
        Table:
          Ref: Table
  FolderLeads:
    Type: AWS::Serverless::Application
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Properties:
      Location: .tadka/build/leads.yaml
      Parameters:
        Bucket:
          Ref: Bucket
        DeadLetters:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Delivery:
          Fn::GetAtt:
          - Delivery
          - Arn
        JobUrl:
          Ref: JobUrl
        Logs:
          Ref: Logs
        RuntimeCore:
          Ref: RuntimeCore
        RuntimeSql:
          Ref: RuntimeSql
        Stack:
          Ref: AWS::StackName
        Table:
          Ref: Table
  FolderNightly:
    Type: AWS::Serverless::Application
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Properties:
      Location: .tadka/build/nightly.yaml
      Parameters:
        Bucket:
          Ref: Bucket
        DeadLetters:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Delivery:
          Fn::GetAtt:
          - Delivery
          - Arn
        JobUrl:
          Ref: JobUrl
        Logs:
          Ref: Logs
        RuntimeCore:
          Ref: RuntimeCore
        RuntimeSql:
          Ref: RuntimeSql
        Stack:
          Ref: AWS::StackName
        Table:
          Ref: Table
  FolderRouting:
    Type: AWS::Serverless::Application
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - FolderBatches
    Properties:
      Location: .tadka/build/routing.yaml
      Parameters:
        Bucket:
          Ref: Bucket
        DeadLetters:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Delivery:
          Fn::GetAtt:
          - Delivery
          - Arn
        JobUrl:
          Ref: JobUrl
        Logs:
          Ref: Logs
        RuntimeSql:
          Ref: RuntimeSql
        Stack:
          Ref: AWS::StackName
        Table:
          Ref: Table
  FolderSnowflake:
    Type: AWS::Serverless::Application
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - FolderEmail
    Properties:
      Location: .tadka/build/snowflake.yaml
      Parameters:
        Bucket:
          Ref: Bucket
        DeadLetters:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Delivery:
          Fn::GetAtt:
          - Delivery
          - Arn
        JobUrl:
          Ref: JobUrl
        Logs:
          Ref: Logs
        RuntimeCore:
          Ref: RuntimeCore
        Stack:
          Ref: AWS::StackName
        Table:
          Ref: Table
  Gateway:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/metadata
      Description: The gateway
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: gateway
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}__gateway
      FunctionUrlConfig:
        AuthType: NONE
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - GatewayRole
        - Arn
      Runtime: provided.al2023
      Timeout: 30
  GatewayRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                - a/*
                - alerts
                - control
                - incidents
                - j/*
                - q/*
                - s/*
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                - j/*
                - q/*
                - s/*
                - incidents
                - alerts
                - a/*
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  GatewayThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: Lambda throttled the gateway, so requests were rejected
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
      - Name: FunctionName
        Value:
          Ref: Gateway
      EvaluationPeriods: 1
      MetricName: Throttles
      Namespace: AWS/Lambda
      Period: 60
      Statistic: Sum
      Threshold: 0
      TreatMissingData: notBreaching
  HintsCloseBooks:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsCloseBooks
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - close-books
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_close-books
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipeCloseBooks
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsDemo:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsDemo
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - demo
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_demo
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipeDemo
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsNotify:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsNotify
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - notify
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_notify
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipeNotify
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsOnboarding:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsOnboarding
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - onboarding
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_onboarding
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipeOnboarding
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsPartnerOrders:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsPartnerOrders
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - partner-orders
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_partner-orders
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipePartnerOrders
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsPriceOrder:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsPriceOrder
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - price-order
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_price-order
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipePriceOrder
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsReserveStock:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsReserveStock
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - reserve-stock
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_reserve-stock
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipeReserveStock
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  HintsTotalInvoice:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowHintsTotalInvoice
    Properties:
      EventBusName:
        Ref: Bus
      EventPattern:
        detail:
          hint:
            recipe:
            - total-invoice
        source:
        - tadka
      Name:
        Fn::Sub: ${AWS::StackName}_total-invoice
      Targets:
      - Arn:
          Fn::GetAtt:
          - RecipeTotalInvoice
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: recipe
        InputPath: $.detail
  IncidentsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: A trigger or a connection is failing; run tadka doctor
      ComparisonOperator: GreaterThanThreshold
      Dimensions:
      - Name: Stack
        Value:
          Ref: AWS::StackName
      EvaluationPeriods: 5
      MetricName: Incidents
      Namespace: Tadka
      Period: 60
      Statistic: Minimum
      Threshold: 0
      TreatMissingData: notBreaching
  LambdaThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: Lambda has throttled functions in this account and region for 5 minutes
      ComparisonOperator: GreaterThanThreshold
      EvaluationPeriods: 5
      MetricName: Throttles
      Namespace: AWS/Lambda
      Period: 60
      Statistic: Sum
      Threshold: 0
      TreatMissingData: notBreaching
  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName:
        Fn::Sub: /tadka/${AWS::StackName}
      RetentionInDays: 30
  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Runs and controls the jobs of a Tadka stack, and sets its secrets
      PolicyDocument:
        Statement:
        - Action:
          - dynamodb:BatchGetItem
          - dynamodb:ConditionCheckItem
          - dynamodb:GetItem
          - dynamodb:Query
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
        - Action:
          - dynamodb:Query
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
        - Action:
          - s3:ListBucket
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
        - Action:
          - s3:GetObject
          - s3:GetObjectTagging
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
        - Action:
          - cloudformation:DescribeStacks
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
        - Action:
          - lambda:InvokeFunction
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}_*
          - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}__sweeper
        - Action:
          - logs:DescribeLogStreams
          - logs:FilterLogEvents
          - logs:GetLogEvents
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
        - Action:
          - dynamodb:DeleteItem
          - dynamodb:PutItem
          - dynamodb:UpdateItem
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
        - Action:
          - s3:AbortMultipartUpload
          - s3:PutObject
          - s3:PutObjectTagging
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
        - Action:
          - events:PutEvents
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
        - Action:
          - states:SendTaskSuccess
          Effect: Allow
          Resource:
          - '*'
        - Action:
          - dynamodb:DeleteItem
          - dynamodb:PutItem
          - dynamodb:UpdateItem
          Condition:
            ForAnyValue:StringLike:
              dynamodb:LeadingKeys:
              - plan/*
              - p/*
          Effect: Deny
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
        - Action:
          - s3:DeleteObject
          - s3:PutObject
          - s3:PutObjectTagging
          Effect: Deny
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
        - Action:
          - sqs:ChangeMessageVisibility
          - sqs:DeleteMessage
          - sqs:GetQueueAttributes
          - sqs:ReceiveMessage
          Effect: Allow
          Resource:
          - Fn::GetAtt:
            - DeadLetters
            - Arn
        - Action:
          - secretsmanager:CreateSecret
          - secretsmanager:DescribeSecret
          - secretsmanager:PutSecretValue
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/*-??????
        - Action:
          - secretsmanager:ListSecrets
          Effect: Allow
          Resource:
          - '*'
        Version: '2012-10-17'
  OverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: A job is overdue, and the sweeper's notifications have not resumed it
      ComparisonOperator: GreaterThanThreshold
      DatapointsToAlarm: 1
      Dimensions:
      - Name: Stack
        Value:
          Ref: AWS::StackName
      EvaluationPeriods: 60
      MetricName: Lateness
      Namespace: Tadka
      Period: 60
      Statistic: Maximum
      Threshold: 600
      TreatMissingData: notBreaching
  ReadOnlyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Reads the jobs and logs of a Tadka stack
      PolicyDocument:
        Statement:
        - Action:
          - dynamodb:BatchGetItem
          - dynamodb:ConditionCheckItem
          - dynamodb:GetItem
          - dynamodb:Query
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
        - Action:
          - dynamodb:Query
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
        - Action:
          - s3:ListBucket
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
        - Action:
          - s3:GetObject
          - s3:GetObjectTagging
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
        - Action:
          - cloudformation:DescribeStacks
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
        - Action:
          - lambda:InvokeFunction
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}__sweeper
        - Action:
          - logs:DescribeLogStreams
          - logs:FilterLogEvents
          - logs:GetLogEvents
          Effect: Allow
          Resource:
          - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
        Version: '2012-10-17'
  RecipeCloseBooks:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/close-books
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe close-books
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_close-books
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RoleCloseBooks
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipeDemo:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/demo
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe demo
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_demo
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RoleDemo
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipeNotify:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - Gateway
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/notify
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe notify
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_notify
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RoleNotify
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipeOnboarding:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - RecipeCloseBooks
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/onboarding
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe onboarding
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_GATEWAYURL:
            Fn::GetAtt:
            - GatewayUrl
            - FunctionUrl
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_onboarding
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RoleOnboarding
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipePartnerOrders:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - RecipeDemo
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/partner-orders
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe partner-orders
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_partner-orders
      Handler: bootstrap
      Layers:
      - Ref: RuntimeSql
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RolePartnerOrders
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipePriceOrder:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - RecipeNotify
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/price-order
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe price-order
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_price-order
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RolePriceOrder
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipeReserveStock:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - RecipeOnboarding
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/reserve-stock
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe reserve-stock
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_reserve-stock
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RoleReserveStock
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RecipeTotalInvoice:
    Type: AWS::Serverless::Function
    DependsOn:
    - Sweeper
    - Waits
    - DeadLettersPolicy
    - RecipePartnerOrders
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/recipes/total-invoice
      DeadLetterQueue:
        TargetArn:
          Fn::GetAtt:
          - DeadLetters
          - Arn
        Type: SQS
      Description: The recipe total-invoice
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: recipe
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      FunctionName:
        Fn::Sub: ${AWS::StackName}_total-invoice
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - RoleTotalInvoice
        - Arn
      Runtime: provided.al2023
      Timeout: 900
  RoleCloseBooks:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/close-books
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - lambda:InvokeFunction
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}_notify
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RoleDemo:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/demo
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - lambda:InvokeFunction
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}_price-order
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RoleNotify:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/notify
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RoleOnboarding:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/onboarding
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - secretsmanager:GetSecretValue
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/DIRECTORY_TOKEN-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/JIRA_TOKEN-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/SALESFORCE_CLIENT_ID-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/SALESFORCE_CLIENT_SECRET-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/SMTP_PASSWORD-??????
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RolePartnerOrders:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/partner-orders
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - secretsmanager:GetSecretValue
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/PARTNER_HOST_KEY-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/PARTNER_PGP_KEY-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/PARTNER_SSH_KEY-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/PGP_KEY-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/SHOP_URL-??????
            - Fn::Sub: arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:tadka/examples/sandbox/SMTP_PASSWORD-??????
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RolePriceOrder:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/price-order
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RoleReserveStock:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/reserve-stock
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RoleTotalInvoice:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - plan/*
                - p/*
                - audit
              ForAnyValue:StringNotEquals:
                dynamodb:LeadingKeys:
                - plan/total-invoice
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Condition:
              'Null':
                s3:if-none-match: 'true'
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - states:StartExecution
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
          - Action:
            - sqs:SendMessage
            Effect: Allow
            Resource:
            - Fn::GetAtt:
              - DeadLetters
              - Arn
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  RuntimeCore:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      SkipBuild: true
    Properties:
      CompatibleArchitectures:
      - arm64
      ContentUri: .tadka/build/layers/core
      LayerName:
        Fn::Sub: ${AWS::StackName}__runtime-core
      RetentionPolicy: Delete
  RuntimeSql:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      SkipBuild: true
    Properties:
      CompatibleArchitectures:
      - arm64
      ContentUri: .tadka/build/layers/sql
      LayerName:
        Fn::Sub: ${AWS::StackName}__runtime-sql
      RetentionPolicy: Delete
  SchedulePartnerOrders:
    Type: AWS::Scheduler::Schedule
    Properties:
      FlexibleTimeWindow:
        Mode: 'OFF'
      Name:
        Fn::Sub: ${AWS::StackName}_partner-orders
      ScheduleExpression: cron(0,5,10,15,20,25,30,35,40,45,50,55 * * * ? *)
      ScheduleExpressionTimezone: UTC
      State: DISABLED
      Target:
        Arn:
          Fn::GetAtt:
          - RecipePartnerOrders
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Input: '{"hint":{"recipe":"partner-orders","job":""}}'
        RoleArn:
          Fn::GetAtt:
          - Delivery
          - Arn
  Sweeper:
    Type: AWS::Serverless::Function
    Metadata:
      SkipBuild: true
    Properties:
      Architectures:
      - arm64
      CodeUri: .tadka/build/metadata
      Description: The sweeper
      Environment:
        Variables:
          TADKA_BUCKET:
            Ref: Bucket
          TADKA_ENVIRONMENT: sandbox
          TADKA_JOBURL:
            Ref: JobUrl
          TADKA_KIND: sweeper
          TADKA_PROJECT: examples
          TADKA_STACK:
            Ref: AWS::StackName
          TADKA_TABLE:
            Ref: Table
          TADKA_WAITS:
            Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 60
        MaximumRetryAttempts: 0
      FunctionName:
        Fn::Sub: ${AWS::StackName}__sweeper
      Handler: bootstrap
      Layers:
      - Ref: RuntimeCore
      LoggingConfig:
        LogGroup:
          Ref: Logs
      MemorySize: 512
      RecursiveLoop: Allow
      Role:
        Fn::GetAtt:
        - SweeperRole
        - Arn
      Runtime: provided.al2023
      Timeout: 120
  SweeperAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: The sweeper has stopped finishing its runs
      ComparisonOperator: LessThanThreshold
      Dimensions:
      - Name: Stack
        Value:
          Ref: AWS::StackName
      EvaluationPeriods: 10
      MetricName: Sweeps
      Namespace: Tadka
      Period: 60
      Statistic: Sum
      Threshold: 1
      TreatMissingData: breaching
  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Effect: Allow
          Principal:
            Service: lambda.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - dynamodb:BatchGetItem
            - dynamodb:ConditionCheckItem
            - dynamodb:GetItem
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - dynamodb:Query
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}/index/*
          - Action:
            - s3:ListBucket
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}
          - Action:
            - s3:GetObject
            - s3:GetObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:AbortMultipartUpload
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - events:PutEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${AWS::StackName}_*
          - Action:
            - states:SendTaskSuccess
            Effect: Allow
            Resource:
            - '*'
          - Action:
            - dynamodb:DeleteItem
            - dynamodb:PutItem
            - dynamodb:UpdateItem
            Condition:
              ForAnyValue:StringLike:
                dynamodb:LeadingKeys:
                - p/*
                - audit
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
          - Action:
            - s3:DeleteObject
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/*
          - Action:
            - s3:DeleteObject
            - s3:PutObject
            - s3:PutObjectTagging
            Effect: Deny
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:s3:::${Bucket}/plans/*
          - Action:
            - logs:CreateLogStream
            - logs:PutLogEvents
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${Logs}:*
          Version: '2012-10-17'
        PolicyName: tadka
  SweeperTick:
    Type: AWS::Events::Rule
    DependsOn:
    - AllowSweeperTick
    Properties:
      Name:
        Fn::Sub: ${AWS::StackName}__sweeper
      ScheduleExpression: rate(1 minute)
      Targets:
      - Arn:
          Fn::GetAtt:
          - Sweeper
          - Arn
        DeadLetterConfig:
          Arn:
            Fn::GetAtt:
            - DeadLetters
            - Arn
        Id: sweeper
        Input: '{"sweep":true}'
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      AttributeDefinitions:
      - AttributeName: p
        AttributeType: S
      - AttributeName: s
        AttributeType: S
      - AttributeName: dp
        AttributeType: S
      - AttributeName: ds
        AttributeType: S
      - AttributeName: lp
        AttributeType: S
      - AttributeName: ls
        AttributeType: S
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      GlobalSecondaryIndexes:
      - IndexName: due
        KeySchema:
        - AttributeName: dp
          KeyType: HASH
        - AttributeName: ds
          KeyType: RANGE
        Projection:
          ProjectionType: KEYS_ONLY
      - IndexName: listed
        KeySchema:
        - AttributeName: lp
          KeyType: HASH
        - AttributeName: ls
          KeyType: RANGE
        Projection:
          ProjectionType: KEYS_ONLY
      KeySchema:
      - AttributeName: p
        KeyType: HASH
      - AttributeName: s
        KeyType: RANGE
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      SSESpecification:
        SSEEnabled: true
      TimeToLiveSpecification:
        AttributeName: x
        Enabled: true
  TableThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmActions:
        Fn::If:
        - HasAlarmTopic
        - - Ref: AlarmTopic
        - Ref: AWS::NoValue
      AlarmDescription: DynamoDB has throttled the table or an index in 3 of 5 minutes
      ComparisonOperator: GreaterThanThreshold
      DatapointsToAlarm: 3
      EvaluationPeriods: 5
      Metrics:
      - Expression: SUM(METRICS())
        Id: total
      - Id: throttles1
        MetricStat:
          Metric:
            Dimensions:
            - Name: TableName
              Value:
                Ref: Table
            MetricName: ReadThrottleEvents
            Namespace: AWS/DynamoDB
          Period: 60
          Stat: Sum
        ReturnData: false
      - Id: throttles2
        MetricStat:
          Metric:
            Dimensions:
            - Name: TableName
              Value:
                Ref: Table
            MetricName: WriteThrottleEvents
            Namespace: AWS/DynamoDB
          Period: 60
          Stat: Sum
        ReturnData: false
      - Id: throttles3
        MetricStat:
          Metric:
            Dimensions:
            - Name: GlobalSecondaryIndexName
              Value: due
            - Name: TableName
              Value:
                Ref: Table
            MetricName: WriteThrottleEvents
            Namespace: AWS/DynamoDB
          Period: 60
          Stat: Sum
        ReturnData: false
      - Id: throttles4
        MetricStat:
          Metric:
            Dimensions:
            - Name: GlobalSecondaryIndexName
              Value: listed
            - Name: TableName
              Value:
                Ref: Table
            MetricName: WriteThrottleEvents
            Namespace: AWS/DynamoDB
          Period: 60
          Stat: Sum
        ReturnData: false
      Threshold: 0
      TreatMissingData: notBreaching
  Waits:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      DefinitionString: |
        {
          "Comment": "Wakes a job when its children have ended, or at its deadline",
          "StartAt": "Any children?",
          "States": {
            "Any children?": {
              "Type": "Choice",
              "Choices": [{"Variable": "$.chunks", "IsPresent": true, "Next": "Race"}],
              "Default": "Sleep"
            },
            "Sleep": {"Type": "Wait", "TimestampPath": "$.deadline", "Next": "Wake"},
            "Race": {
              "Type": "Parallel",
              "Branches": [
                {
                  "StartAt": "Children",
                  "States": {
                    "Children": {
                      "Type": "Map",
                      "ItemsPath": "$.chunks",
                      "ItemSelector": {"function.$": "$.function", "chunk.$": "$$.Map.Item.Value"},
                      "ItemProcessor": {
                        "ProcessorConfig": {"Mode": "INLINE"},
                        "StartAt": "Chunk",
                        "States": {
                          "Chunk": {
                            "Type": "Task",
                            "Resource": "arn:${Partition}:states:::lambda:invoke.waitForTaskToken",
                            "Parameters": {
                              "FunctionName.$": "$.function",
                              "Payload": {"register": {"chunk.$": "$.chunk", "token.$": "$$.Task.Token"}}
                            },
                            "Retry": [
                              {"ErrorEquals": ["Lambda.TooManyRequestsException"], "IntervalSeconds": 2, "BackoffRate": 2, "MaxDelaySeconds": 60, "MaxAttempts": 120},
                              {"ErrorEquals": ["States.ALL"], "IntervalSeconds": 1, "BackoffRate": 2, "MaxAttempts": 8}
                            ],
                            "End": true
                          }
                        }
                      },
                      "Next": "All ended"
                    },
                    "All ended": {"Type": "Fail", "Error": "AllEnded"}
                  }
                },
                {
                  "StartAt": "Deadline",
                  "States": {
                    "Deadline": {"Type": "Wait", "TimestampPath": "$.deadline", "Next": "Time is up"},
                    "Time is up": {"Type": "Fail", "Error": "TimeIsUp"}
                  }
                }
              ],
              "ResultPath": "$.outcome",
              "Catch": [{"ErrorEquals": ["States.ALL"], "ResultPath": "$.outcome", "Next": "Wake"}],
              "Next": "Wake"
            },
            "Wake": {
              "Type": "Task",
              "Resource": "arn:${Partition}:states:::lambda:invoke",
              "Parameters": {"FunctionName.$": "$.function", "InvocationType": "Event", "Payload": {"hint.$": "$.hint"}},
              "Retry": [{"ErrorEquals": ["States.ALL"], "IntervalSeconds": 1, "BackoffRate": 2, "MaxAttempts": 8}],
              "End": true
            }
          }
        }
      DefinitionSubstitutions:
        Partition:
          Ref: AWS::Partition
      RoleArn:
        Fn::GetAtt:
        - WaitsRole
        - Arn
      StateMachineName:
        Fn::Sub: ${AWS::StackName}__waits
  WaitsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement:
        - Action: sts:AssumeRole
          Condition:
            StringEquals:
              aws:SourceAccount:
                Ref: AWS::AccountId
          Effect: Allow
          Principal:
            Service: states.amazonaws.com
        Version: '2012-10-17'
      Policies:
      - PolicyDocument:
          Statement:
          - Action:
            - lambda:InvokeFunction
            Effect: Allow
            Resource:
            - Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}_*
          Version: '2012-10-17'
        PolicyName: tadka
Outputs:
  Bucket:
    Value:
      Ref: Bucket
  DeadLetters:
    Value:
      Ref: DeadLetters
  Environment:
    Value:
      Ref: Environment
  GatewayUrl:
    Value:
      Fn::GetAtt:
      - GatewayUrl
      - FunctionUrl
  JobUrl:
    Value:
      Ref: JobUrl
  Logs:
    Value:
      Ref: Logs
  OperatorPolicy:
    Value:
      Ref: OperatorPolicy
  Project:
    Value: examples
  ReadOnlyPolicy:
    Value:
      Ref: ReadOnlyPolicy
  Stack:
    Value:
      Ref: AWS::StackName
  Table:
    Value:
      Ref: Table
  Waits:
    Value:
      Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}__waits
