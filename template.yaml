AWSTemplateFormatVersion: "2010-09-09"
Description: Toolbay, a serverless MCP gateway.
Transform:
  # Lets SAM see parameters' values. Without it, a changed parameter would publish no new version of the functions.
  # It checks names before SAM runs, so nothing here may refer to a resource that SAM generates.
  - AWS::LanguageExtensions
  - AWS::Serverless-2016-10-31

Metadata:
  cfn-lint:
    config:
      ignore_checks:
        - E3724  # its schema of Globals lacks AutoPublishAliasAllProperties, which SAM accepts
        - W1030  # these two judge a parameter's empty default, which a condition keeps from being used
        - W1033
        - WS1004  # looks for a log group named after each function; they all log to FunctionLogs

Parameters:
  Architecture:
    Description: Give `sam build` and `sam deploy` the same value, as samconfig.toml does.
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  RefreshMinutes:
    Description: How often the tools of an account that is in use are listed again.
    Type: Number
    MinValue: 5
    Default: "60"  # text, as SAM puts it into CoreLayer's description
  RefreshWorkers:
    Description: The most refreshes that run at once. Give 2 in an account that may run only 10 functions at once.
    Type: Number
    MinValue: 2  # Lambda's limits for a queue
    MaxValue: 1000
    Default: "20"
  BuildWorkers:
    Description: The most index builds that run at once. Give 2 in an account that may run only 10 functions at once.
    Type: Number
    MinValue: 2
    MaxValue: 1000
    Default: "4"
  CallWorkers:
    Description: The most calls that run in a worker at once. Give 2 in an account that may run only 10 functions at once.
    Type: Number
    MinValue: 2
    MaxValue: 1000
    Default: "100"
  EmbeddingModel:
    Description: Turns hybrid ranking on. A name such as Xenova/all-MiniLM-L6-v2, which `make upload-model` uploads.
    Type: String
    AllowedPattern: ([\w-][\w.-]*(/[\w-][\w.-]*)?)?
    Default: ""
  LlmModel:
    Description: Lets projects have examples written. The id of a Bedrock model or inference profile, or a model at LlmUrl.
    Type: String
    AllowedPattern: '[^\s*?]*'  # it becomes part of a permission, where these two are wildcards
    Default: ""
  LlmUrl:
    Description: An OpenAI-compatible API to use in place of Bedrock, such as https://llm.example.com/v1.
    Type: String
    AllowedPattern: (https?://\S+)?
    Default: ""
  LlmApiKeyParameter:
    Description: The name of a SecureString in Parameter Store that holds that API's key, such as /toolbay/llm-key.
    Type: String
    AllowedPattern: (/[\w.-]+)*
    Default: ""
  LlmDailyRequests:
    Description: The most requests that one project makes of the model in a day. Each is for one tool.
    Type: Number
    MinValue: 1
    Default: "2000"
  TargetRoleArns:
    Description: The roles that connectors may sign with, separated by commas.
    Type: String
    AllowedPattern: (arn:aws[a-z-]*:iam::\d{12}:role/[\w+=.@/-]+(,arn:aws[a-z-]*:iam::\d{12}:role/[\w+=.@/-]+)*)?
    ConstraintDescription: must be whole role ARNs, with no * or space
    Default: ""
  CorsOrigins:
    Description: Origins whose pages may call the API and /mcp, separated by commas, or *.
    Type: String
    AllowedPattern: (\*|https?://[a-z0-9.:-]+(,https?://[a-z0-9.:-]+)*)?
    ConstraintDescription: must be origins in lower case, with no path or space, as in https://a.example,https://b.example
    Default: ""
  DomainName:
    Description: A custom domain, such as tools.example.com. Point it at the output DomainTarget.
    Type: String
    Default: ""
  CertificateArn:
    Description: An ACM certificate for DomainName, in this Region.
    Type: String
    Default: ""
  SubnetIds:
    Description: Private subnets with a NAT gateway, separated by commas. Servers at private addresses are then allowed.
    Type: String
    Default: ""
  SecurityGroupIds:
    Description: Security groups for the functions in those subnets, separated by commas.
    Type: String
    Default: ""
  SnapStart:
    Description: PublishedVersions starts the listing, search, call and MCP functions from a snapshot, for a monthly fee.
    Type: String
    AllowedValues: [None, PublishedVersions]
    Default: None
  RequestsPerSecond:
    Description: The steady rate and the burst that each route accepts.
    Type: Number
    MinValue: 1
    Default: 500
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 7, 14, 30, 90, 180, 365, 731, 3653]
    Default: 30
  AuditLog:
    Description: With on, each entry of the activity log is also one JSON line in the functions' log group.
    Type: String
    AllowedValues: ["on", "off"]
    Default: "off"
  AlarmEmail:
    Description: An address to subscribe to the alarms.
    Type: String
    Default: ""
  RestoredTable:
    Description: The name of a table that was restored from a backup, to use in place of the stack's own.
    Type: String
    Default: ""
  OidcIssuer:
    Description: Turns company sign-in on. The provider's issuer, exactly as its discovery document gives it.
    Type: String
    AllowedPattern: (https://\S+)?
    Default: ""
  OidcClientId:
    Description: The client that was registered there, with the redirect URI <Url>/oidc/callback.
    Type: String
    Default: ""
  OidcSecretParameter:
    Description: The name of a SecureString in Parameter Store that holds the client's secret, such as /toolbay/oidc-secret.
    Type: String
    AllowedPattern: (/[\w.-]+)*
    Default: ""
  OidcProject:
    Description: The id of the project that people sign in to.
    Type: String
    AllowedPattern: ([0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})?
    Default: ""
  OidcScopes:
    Description: The scopes to ask the provider for, separated by spaces.
    Type: String
    AllowedPattern: (\S+ )*openid( \S+)*
    Default: openid email profile
  OidcUserClaim:
    Description: The claim that names the user. `email` counts only when it is verified.
    Type: String
    Default: sub
  OidcAdminClaim:
    Description: The claim that holds a person's groups or roles.
    Type: String
    Default: groups
  OidcAdminValue:
    Description: The value of that claim that makes an admin. Without one, everyone is a member.
    Type: String
    Default: ""
  OidcGroupsClaim:
    Description: The claim whose values become a person's groups at each sign-in. Without one, only admins set groups.
    Type: String
    Default: ""
  GrantDays:
    Description: How long an MCP client stays connected, and claimed groups hold, before a person signs in again.
    Type: Number
    MinValue: 1
    Default: "30"
  AppSchemes:
    Description: URI schemes of desktop MCP clients that may receive a sign-in, separated by commas.
    Type: String
    AllowedPattern: ([a-z][a-z0-9+.-]*(,[a-z][a-z0-9+.-]*)*)?
    Default: ""
  ClientDocuments:
    Description: Whether an MCP client may identify itself by a metadata document. With off, every client registers.
    Type: String
    AllowedValues: ["on", "off"]
    Default: "on"

Rules:
  IssuerHasClientAndProject:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref OidcClientId, ""]], !Not [!Equals [!Ref OidcProject, ""]]]
        AssertDescription: OidcIssuer needs OidcClientId and OidcProject.
  LlmUrlHasModel:
    RuleCondition: !Not [!Equals [!Ref LlmUrl, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref LlmModel, ""]]
        AssertDescription: LlmUrl needs LlmModel.
  DomainHasCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.
  SubnetsHaveSecurityGroups:
    RuleCondition: !Not [!Equals [!Ref SubnetIds, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref SecurityGroupIds, ""]]
        AssertDescription: SubnetIds needs SecurityGroupIds.
  ModelRunsOnX86:  # https://github.com/microsoft/onnxruntime/issues/10038
    RuleCondition: !Not [!Equals [!Ref EmbeddingModel, ""]]
    Assertions:
      - Assert: !Equals [!Ref Architecture, x86_64]
        AssertDescription: EmbeddingModel needs Architecture x86_64, as ONNX Runtime is known to crash on arm64 Lambda.

Conditions:
  IsHybrid: !Not [!Equals [!Ref EmbeddingModel, ""]]
  HasLlm: !Not [!Equals [!Ref LlmModel, ""]]
  UsesBedrock: !Equals [!Ref LlmUrl, ""]
  HasLlmKey: !Not [!Equals [!Ref LlmApiKeyParameter, ""]]
  HasTargetRoles: !Not [!Equals [!Ref TargetRoleArns, ""]]
  HasCors: !Not [!Equals [!Ref CorsOrigins, ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  InVpc: !Not [!Equals [!Ref SubnetIds, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasOidcSecret: !Not [!Equals [!Ref OidcSecretParameter, ""]]
  IsRestored: !Not [!Equals [!Ref RestoredTable, ""]]

Globals:
  Function:
    Runtime: python3.13
    Handler: app.handler
    Architectures: [!Ref Architecture]
    Layers: [!Ref CoreLayer]
    MemorySize: 1024
    Timeout: 29  # API Gateway waits 30 seconds
    Tracing: Active
    LoggingConfig: {LogFormat: JSON, LogGroup: !Ref FunctionLogs}
    # Code, layers and settings go live in one step, and SnapStart needs versions.
    AutoPublishAlias: live
    AutoPublishAliasAllProperties: true
    VersionDeletionPolicy: Delete  # an old version's snapshot would be billed for ever
    Environment:
      # AWS::LanguageExtensions skips Globals. So a parameter that is used here must also be in CoreLayer's description.
      Variables:
        TOOLBAY_TABLE: !If [IsRestored, !Ref RestoredTable, !Ref Table]
        TOOLBAY_BUCKET: !Ref Bucket
        TOOLBAY_REFRESH_QUEUE: !Ref RefreshQueue
        TOOLBAY_BUILD_QUEUE: !Ref BuildQueue
        TOOLBAY_CALL_QUEUE: !Ref CallQueue
        TOOLBAY_KMS_KEY: !GetAtt CredentialsKey.Arn
        TOOLBAY_EVENT_BUS: !Ref EventBus
        TOOLBAY_PUBLIC_URL: !If [HasDomain, !Sub "https://${DomainName}", !Ref AWS::NoValue]
        TOOLBAY_REFRESH_MINUTES: !Ref RefreshMinutes
        TOOLBAY_SEMANTIC: !If [IsHybrid, "on", "off"]
        TOOLBAY_MODEL: !If [IsHybrid, !Sub "models/${EmbeddingModel}/", !Ref AWS::NoValue]
        TOOLBAY_AUDIT_LOG: !Ref AuditLog
        TOOLBAY_CACHE_MIB: "384"
        TOOLBAY_TRACE: "on"
        AWS_ENDPOINT_URL: !Ref AWS::NoValue  # for events/env.json: `sam local` sets only what is declared here
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        OPENBLAS_NUM_THREADS: "1"  # numpy's spare threads would spin through a cold start

Resources:

  # The API. No route takes ANY method, or CORS preflights would go to its function.

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      FailOnWarnings: true
      CorsConfiguration: !If
        - HasCors
        - AllowOrigins: !Split [",", !Ref CorsOrigins]
          AllowMethods: [GET, POST, PUT, PATCH, DELETE]
          AllowHeaders: [authorization, "*"]  # to a browser, * does not cover authorization
          ExposeHeaders: [retry-after, www-authenticate]
          MaxAge: 3600
        - !Ref AWS::NoValue
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route, not the path: a path may hold a user's name or a one-time token.
        Format: >-
          {"time":"$context.requestTime","requestId":"$context.requestId","ip":"$context.identity.sourceIp","method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status","milliseconds":"$context.responseLatency","bytes":"$context.responseLength","error":"$context.integrationErrorMessage"}

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}]

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: {ApiId: !Ref Api, DomainName: !Ref Domain, Stage: !Sub "${Api.Stage}"}

  # Functions that only read. They can neither write nor decrypt, and they start sooner without the X-Ray SDK.

  ListConnectors:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/list_connectors
      SnapStart: {ApplyOn: !Ref SnapStart}
      Environment: {Variables: {TOOLBAY_TRACE: "off"}}
      Policies: [!Ref ReadCatalog]
      Events:
        Listing: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /v1/mcp-connectors}}
        Icons: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/icons/{file}"}}
        Health: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /healthz}}

  SearchTools:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/search_tools
      MemorySize: 1769  # one whole core
      Layers: [!If [IsHybrid, !Ref SemanticLayer, !Ref AWS::NoValue]]
      SnapStart: {ApplyOn: !Ref SnapStart}
      Environment: {Variables: {TOOLBAY_TRACE: "off"}}
      Policies: [!Ref ReadCatalog]
      Events:
        Search: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /v1/mcp-connectors/tools/search}}

  # Functions that write, and that reach MCP servers.

  CallTool:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/call_tool
      Layers: [!Ref McpLayer]
      SnapStart: {ApplyOn: !Ref SnapStart}
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_TARGET_ROLE_ARNS: !Ref TargetRoleArns
      Policies:
        - !Ref ReadCatalog
        - !Ref WriteRecords
        - !Ref UseCredentials
        - !If [HasTargetRoles, !Ref AssumeTargetRoles, !Ref AWS::NoValue]
        - !Ref KeepResults
        - !Ref AskForRefreshes
        - !Ref StartCalls
      Events:
        Call: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: /v1/mcp-connectors/tools/call}}
        Results: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/results/{resultId}"}}
        Calls: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /v1/calls}}
        StoredCall: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/calls/{callId}"}}
        Cancel: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/calls/{callId}"}}
        Decision: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/calls/{callId}/decision"}}
        Answer: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/calls/{callId}/answer"}}

  ServeMcp:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/serve_mcp
      MemorySize: 1769
      Layers: [!Ref McpLayer, !If [IsHybrid, !Ref SemanticLayer, !Ref AWS::NoValue]]
      SnapStart: {ApplyOn: !Ref SnapStart}
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_CORS_ORIGINS: !Ref CorsOrigins
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_TARGET_ROLE_ARNS: !Ref TargetRoleArns
      Policies:
        - !Ref ReadCatalog
        - !Ref WriteRecords
        - !Ref UseCredentials
        - !If [HasTargetRoles, !Ref AssumeTargetRoles, !Ref AWS::NoValue]
        - !Ref KeepResults
        - !Ref AskForRefreshes
        - !Ref StartCalls
      Events:
        Post: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: /mcp}}
        Get: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /mcp}}
        Delete: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: /mcp}}
        # /mcp/agent and /mcp/search, and each path with a slash at its end, which no route may have.
        PostBelow: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/mcp/{proxy+}"}}
        GetBelow: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/mcp/{proxy+}"}}
        DeleteBelow: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/mcp/{proxy+}"}}

  Manage:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/manage
      Layers: [!Ref McpLayer]
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_TARGET_ROLE_ARNS: !Ref TargetRoleArns
          TOOLBAY_LLM_MODEL: !Ref LlmModel
      Policies: [!Ref ReadCatalog, !Ref WriteRecords, !Ref UseCredentials, !Ref WriteSnapshots, !Ref AskForRefreshes]
      Events:
        Get: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/v1/{proxy+}"}}
        Post: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/v1/{proxy+}"}}
        Put: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PUT, Path: "/v1/{proxy+}"}}
        Patch: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: PATCH, Path: "/v1/{proxy+}"}}
        Delete: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: DELETE, Path: "/v1/{proxy+}"}}
        OpenApi: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /openapi.json}}

  Dashboard:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/dashboard
      Layers: [!Ref McpLayer, !If [IsHybrid, !Ref SemanticLayer, !Ref AWS::NoValue]]
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_TARGET_ROLE_ARNS: !Ref TargetRoleArns
          TOOLBAY_OIDC_ISSUER: !Ref OidcIssuer
          TOOLBAY_OIDC_CLIENT_ID: !Ref OidcClientId
          TOOLBAY_OIDC_PROJECT: !Ref OidcProject
          TOOLBAY_LLM_MODEL: !Ref LlmModel
      Policies:
        - !Ref ReadCatalog
        - !Ref WriteRecords
        - !Ref UseCredentials
        - !If [HasTargetRoles, !Ref AssumeTargetRoles, !Ref AWS::NoValue]
        - !Ref KeepResults
        - !Ref AskForRefreshes
        - !Ref StartCalls
        - !Ref WriteSnapshots  # an approval stores the approved tools as one
      Events:
        Root: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /}}
        Home: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /dashboard}}
        Pages: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/dashboard/{proxy+}"}}
        Forms: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/dashboard/{proxy+}"}}

  # Calls that outlive their request.

  RunCall:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/run_call
      Timeout: 900
      Layers: [!Ref McpLayer]
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_TARGET_ROLE_ARNS: !Ref TargetRoleArns
      Policies:
        - !Ref ReadCatalog
        - !Ref WriteRecords
        - !Ref UseCredentials
        - !If [HasTargetRoles, !Ref AssumeTargetRoles, !Ref AWS::NoValue]
        - !Ref KeepResults
        - !Ref AskForRefreshes
        - Statement: [{Effect: Allow, Action: "events:PutEvents", Resource: !GetAtt EventBus.Arn}]
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt CallQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref CallWorkers}

  # Strangers can make this one write, so it has no bucket, queue or credential.

  Authorize:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/authorize
      Layers: [!Ref McpLayer]
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_OIDC_ISSUER: !Ref OidcIssuer
          TOOLBAY_OIDC_CLIENT_ID: !Ref OidcClientId
          TOOLBAY_OIDC_PROJECT: !Ref OidcProject
          TOOLBAY_OIDC_SECRET_PARAMETER: !Ref OidcSecretParameter
          TOOLBAY_OIDC_SCOPES: !Ref OidcScopes
          TOOLBAY_OIDC_USER_CLAIM: !Ref OidcUserClaim
          TOOLBAY_OIDC_ADMIN_CLAIM: !Ref OidcAdminClaim
          TOOLBAY_OIDC_ADMIN_VALUE: !Ref OidcAdminValue
          TOOLBAY_OIDC_GROUPS_CLAIM: !Ref OidcGroupsClaim
          TOOLBAY_GRANT_DAYS: !Ref GrantDays
          TOOLBAY_APP_SCHEMES: !Ref AppSchemes
          TOOLBAY_CLIENT_DOCUMENTS: !Ref ClientDocuments
      Policies:
        - Statement:
            - Effect: Allow
              Action: [dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
              Resource: !If [IsRestored, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}", !GetAtt Table.Arn]
            - !If
              - HasOidcSecret
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${OidcSecretParameter}
              - !Ref AWS::NoValue
      Events:
        Metadata: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/.well-known/{proxy+}"}}
        Consent: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: /oauth/authorize}}
        OAuth: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: POST, Path: "/oauth/{step}"}}
        Company: {Type: HttpApi, Properties: {ApiId: !Ref Api, Method: GET, Path: "/oidc/{step}"}}

  # The pipeline.

  ScheduleRefresh:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/schedule_refresh
      MemorySize: 512
      Timeout: 240
      EventInvokeConfig:
        DestinationConfig: {OnFailure: {Type: SQS, Destination: !GetAtt DeadLetters.Arn}}
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !If [IsRestored, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}", !GetAtt Table.Arn]
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt RefreshQueue.Arn, !GetAtt BuildQueue.Arn]
      Events:
        Tick:  # each account has its own due time, which a tick only notices
          Type: Schedule
          Properties:
            Schedule: rate(5 minutes)
            DeadLetterConfig: {Arn: !GetAtt DeadLetters.Arn}
        Requested:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref EventBus
            Pattern: {detail-type: [Refresh Requested]}
            DeadLetterConfig: {Arn: !GetAtt DeadLetters.Arn}

  RefreshSnapshot:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/refresh_snapshot
      Timeout: 120
      Layers: [!Ref McpLayer]
      RecursiveLoop: Allow  # a refresh queues the next that waits for its server, and Lambda would drop the sixteenth
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_REFRESH_WORKERS: !Ref RefreshWorkers
          TOOLBAY_UPSTREAM_REACH: !If [InVpc, private, public]
          TOOLBAY_TARGET_ROLE_ARNS: !Ref TargetRoleArns
      Policies:
        - !Ref ReadCatalog
        - !Ref WriteRecords
        - !Ref UseCredentials
        - !If [HasTargetRoles, !Ref AssumeTargetRoles, !Ref AWS::NoValue]
        - !Ref WriteSnapshots
        - !Ref AskForRefreshes
        - !Ref StartCalls  # those whose message was lost
        - Statement: [{Effect: Allow, Action: "events:PutEvents", Resource: !GetAtt EventBus.Arn}]
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt RefreshQueue.Arn
            BatchSize: 1  # so that a silent server delays no other
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref RefreshWorkers}

  BuildIndex:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/build_index
      MemorySize: 3008  # the most that a new AWS account may use
      Timeout: 300
      Layers: [!If [IsHybrid, !Ref SemanticLayer, !Ref AWS::NoValue]]
      RecursiveLoop: Allow  # a long embedding continues in a new message, and Lambda would drop the sixteenth
      Environment:
        Variables:
          TOOLBAY_LLM_MODEL: !Ref LlmModel
          TOOLBAY_EXAMPLES_QUEUE: !If [HasLlm, !Ref ExamplesQueue, ""]
      Policies:
        - !Ref ReadCatalog
        - !Ref WriteRecords
        - !Ref AskForRefreshes
        - Statement:
            - Effect: Allow
              Action: s3:PutObject
              Resource: !Sub ${Bucket.Arn}/indexes/*
            - Effect: Allow
              Action: s3:DeleteObject
              Resource:
                - !Sub ${Bucket.Arn}/snapshots/*
                - !Sub ${Bucket.Arn}/approvals/*
                - !Sub ${Bucket.Arn}/indexes/*
                - !Sub ${Bucket.Arn}/results/*
            - !If [HasLlm, {Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt ExamplesQueue.Arn}, !Ref AWS::NoValue]
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt BuildQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: !Ref BuildWorkers}

  # The only function that reaches the model. It opens no credential, and writes nothing but examples.

  GenerateExamples:
    Type: AWS::Serverless::Function
    Condition: HasLlm
    Properties:
      CodeUri: functions/generate_examples
      MemorySize: 2048  # it holds a project's tools, as a build does
      Timeout: 420
      Layers: [!Ref McpLayer]  # for its HTTP client
      RecursiveLoop: Allow  # a long run continues in a new message, and Lambda would drop the sixteenth
      VpcConfig: !If [InVpc, {SubnetIds: !Split [",", !Ref SubnetIds], SecurityGroupIds: !Split [",", !Ref SecurityGroupIds]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          TOOLBAY_EXAMPLES_QUEUE: !Ref ExamplesQueue
          TOOLBAY_LLM_MODEL: !Ref LlmModel
          TOOLBAY_LLM_URL: !Ref LlmUrl
          TOOLBAY_LLM_API_KEY_PARAMETER: !Ref LlmApiKeyParameter
          TOOLBAY_LLM_DAILY_REQUESTS: !Ref LlmDailyRequests
      Policies:
        - !Ref ReadCatalog
        - Statement:
            - Effect: Allow
              Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:BatchWriteItem]
              Resource: !If [IsRestored, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}", !GetAtt Table.Arn]
              Condition:
                ForAllValues:StringLike: {dynamodb:LeadingKeys: ["*#generated-examples", "*#example-state", "*#build-requests"]}
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt ExamplesQueue.Arn
            - !If
              - UsesBedrock
              - Effect: Allow
                Action: bedrock:InvokeModel
                Resource:
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${LlmModel}
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${LlmModel}
              - !Ref AWS::NoValue
            - !If
              - UsesBedrock
              - Sid: ModelsBehindThatProfile
                Effect: Allow
                Action: bedrock:InvokeModel
                Resource: !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
                Condition:
                  StringEquals:
                    bedrock:InferenceProfileArn: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${LlmModel}
              - !Ref AWS::NoValue
            - !If
              - HasLlmKey
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter${LlmApiKeyParameter}
              - !Ref AWS::NoValue
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt ExamplesQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  # Each visibility timeout is six times its function's timeout, as Lambda's guide advises.

  RefreshQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 720
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  BuildQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 1800
      DelaySeconds: 1  # so that a burst of changes becomes one build
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  ExamplesQueue:
    Type: AWS::SQS::Queue
    Condition: HasLlm
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 345600
      VisibilityTimeout: 2520
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  CallQueue:  # whoever waits for a call queues it again, long before a failed message comes back
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 86400
      VisibilityTimeout: 5400
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 5}

  DeadLetters:
    Type: AWS::SQS::Queue
    Metadata: {cfn-lint: {config: {ignore_checks: [ES6000]}}}  # this is the dead-letter queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DeadLettersPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref DeadLetters]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt DeadLetters.Arn
            Condition: {ArnLike: {aws:SourceArn: !Sub "arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/*ScheduleRefresh*"}}

  EventBus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Ref AWS::StackName

  # Layers. layers/build.py says what goes into each.

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, WorkingDirectory: ., ContextPath: !Sub "layers/architectures/${Architecture}"}
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      # A new description makes a new layer, and so new versions of the functions, which then have these settings.
      Description: !Sub ${Architecture} ${RefreshMinutes} ${EmbeddingModel} ${DomainName} ${RestoredTable} ${AuditLog}
      ContentUri: layers/core
      RetentionPolicy: Delete
      PublishLambdaVersion: true

  McpLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: makefile, WorkingDirectory: ., ContextPath: !Sub "layers/architectures/${Architecture}"}
    Properties:
      LayerName: !Sub ${AWS::StackName}-mcp
      ContentUri: layers/architectures  # it has no source of its own
      RetentionPolicy: Delete
      PublishLambdaVersion: true

  SemanticLayer:
    Type: AWS::Serverless::LayerVersion
    Condition: IsHybrid
    Metadata: {BuildMethod: makefile, WorkingDirectory: ., ContextPath: !Sub "layers/architectures/${Architecture}"}
    Properties:
      LayerName: !Sub ${AWS::StackName}-semantic
      ContentUri: layers/semantic
      RetentionPolicy: Delete
      PublishLambdaVersion: true

  # Data. It outlives the stack, even one that failed at creation, as AWS::LanguageExtensions is reported to refuse
  # the policy for that: https://github.com/aws-cloudformation/cfn-language-discussion/issues/139

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: pk, AttributeType: S}, {AttributeName: sk, AttributeType: S}]
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      SSESpecification: {SSEEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption: {ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]}
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      VersioningConfiguration: {Status: Enabled}
      # For pages that follow a signed link to a large result. After that redirect, a browser's Origin is null.
      CorsConfiguration: !If [HasCors, {CorsRules: [{AllowedMethods: [GET], AllowedOrigins: ["*"], AllowedHeaders: ["*"]}]}, !Ref AWS::NoValue]
      LifecycleConfiguration:
        Rules:
          - Id: As far back as the table can be restored
            Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: 35}
            ExpiredObjectDeleteMarker: true
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
          - Id: Indexes can be built again
            Status: Enabled
            Prefix: indexes/
            NoncurrentVersionExpiration: {NoncurrentDays: 1}
          - Id: Large results are kept for a day
            Status: Enabled
            Prefix: results/
            ExpirationInDays: 1
            NoncurrentVersionExpiration: {NoncurrentDays: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: false}}

  CredentialsKey:
    Type: AWS::KMS::Key
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub Seals the credentials of the stack ${AWS::StackName}.
      EnableKeyRotation: true

  # Permissions. A function gets those that it names, and no others.

  ReadCatalog:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:BatchGetItem, dynamodb:Query]
            Resource: !If [IsRestored, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}", !GetAtt Table.Arn]
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              - !Sub ${Bucket.Arn}/snapshots/*
              - !Sub ${Bucket.Arn}/approvals/*
              - !Sub ${Bucket.Arn}/indexes/*
              - !Sub ${Bucket.Arn}/models/*
          - Sid: TellMissingFromForbidden
            Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Sid: AskForBuilds
            Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt BuildQueue.Arn

  WriteRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem, dynamodb:BatchWriteItem]
            Resource: !If [IsRestored, !Sub "arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${RestoredTable}", !GetAtt Table.Arn]

  AskForRefreshes:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt RefreshQueue.Arn

  WriteSnapshots:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:PutObject
            Resource: [!Sub "${Bucket.Arn}/snapshots/*", !Sub "${Bucket.Arn}/approvals/*"]

  UseCredentials:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]  # whoever uses an OAuth token may have to seal its successor
            Resource: !GetAtt CredentialsKey.Arn

  AssumeTargetRoles:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasTargetRoles
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Resource: !Split [",", !Ref TargetRoleArns]

  KeepResults:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:GetObject]
            Resource: !Sub ${Bucket.Arn}/results/*  # also the sealed arguments of stored calls

  StartCalls:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt CallQueue.Arn

  # Logs and alarms. docs/operating.md says what to do about each alarm.

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  AccessLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      # Any other name is added to a policy that the whole account shares, and the stage fails when that is full.
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}-access
      RetentionInDays: !Ref LogRetentionDays

  # Not encrypted: it carries only alarms' names, and CloudWatch cannot publish through SNS's AWS managed key.
  Alarms:
    Type: AWS::SNS::Topic

  AlarmsByEmail:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Metadata: {cfn-lint: {config: {ignore_checks: [ES7000]}}}  # an alarm whose mail is lost still shows in CloudWatch
    Properties: {TopicArn: !Ref Alarms, Protocol: email, Endpoint: !Ref AlarmEmail}

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API answered five or more requests with a 5xx status in five minutes.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # From the logs, as Lambda's own Errors metric misses a job that is reported as a batch item's failure.
  FunctionErrors:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref FunctionLogs
      FilterPattern: '{ $.level = "ERROR" || $.record.status = "error" || $.record.status = "timeout" }'
      MetricTransformations: [{MetricNamespace: Toolbay, MetricName: !Sub "${AWS::StackName}-Errors", MetricValue: "1"}]

  FunctionErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Functions logged an error, crashed or timed out three or more times in five minutes.
      Namespace: Toolbay
      MetricName: !Sub ${AWS::StackName}-Errors
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A background job failed at every attempt.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  IndexLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A project's index is more than ten minutes behind its snapshots.
      Namespace: Toolbay
      MetricName: IndexLag
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  RefreshBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A refresh has waited for more than half an hour.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt RefreshQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  CallBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Calls have been waiting for a worker throughout five minutes.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible  # the age of the oldest would count those that are running
      Dimensions: [{Name: QueueName, Value: !GetAtt CallQueue.QueueName}]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ExampleModelAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasLlm
    Properties:
      AlarmDescription: Writing examples was paused three or more times in two hours, as the model keeps failing.
      Namespace: Toolbay
      MetricName: ExampleModelPauses
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 7200
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

Outputs:
  Url:
    Description: The gateway. MCP clients connect to /mcp/agent below it.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !Sub "https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}"]
  DomainTarget:
    Condition: HasDomain
    Description: Point DomainName at this host, with a CNAME or alias record.
    Value: !GetAtt Domain.RegionalDomainName
  TableName:
    Value: !If [IsRestored, !Ref RestoredTable, !Ref Table]
  BucketName:
    Value: !Ref Bucket
  EventBusName:
    Description: Takes "Refresh Requested" events, and announces changes of tools, and calls that await approval.
    Value: !Ref EventBus
  DeadLettersUrl:
    Value: !Ref DeadLetters
  AlarmTopicArn:
    Value: !Ref Alarms
  FunctionLogGroup:
    Value: !Ref FunctionLogs
