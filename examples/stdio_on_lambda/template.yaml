AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: mcp-server-time in a Lambda function, with a role by which one Toolbay project invokes it.

Parameters:
  ProjectId:
    Description: The id of the Toolbay project that may use the function.
    Type: String
  GatewayStack:
    Description: The name of Toolbay's stack, in this account. Its functions' roles begin with it.
    Type: String
    Default: toolbay

Resources:
  Server:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: function
      Handler: app.handler
      Runtime: python3.13
      MemorySize: 1024
      Timeout: 25

  InvokeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub ${AWS::StackName}-invoke
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Condition:
              StringEquals: {"sts:ExternalId": !Ref ProjectId}
              ArnLike: {"aws:PrincipalArn": !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${GatewayStack}-*"}
      Policies:
        - PolicyName: Invoke
          PolicyDocument:
            Version: "2012-10-17"
            Statement: [{Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt Server.Arn}]

Outputs:
  FunctionArn:
    Value: !GetAtt Server.Arn
  RoleArn:
    Value: !GetAtt InvokeRole.Arn
