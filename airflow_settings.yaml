# Local connections. `astro dev start` and `daybook start` apply this file on every start; deploys never read it.
# Every field given here overwrites what was typed in the UI, and a conn_extra replaces the whole extra.
airflow:
  connections:
    # Your accounts. They have an id and a type only, so that a restart keeps what you type into them.
    - conn_id: ebay_api
      conn_type: ebay
    - conn_id: workflowmax_api
      conn_type: workflowmax
    - conn_id: ebay_jdbc
      conn_type: jdbc
    - conn_id: xeroworkflowmax_jdbc
      conn_type: jdbc

    # The containers of docker-compose.override.yml. To use a database or bucket of your own under one of these ids,
    # cut its entry down to conn_id and conn_type, then fill it in in the UI.
    - conn_id: cratedb_connection
      conn_type: postgres
      conn_host: cratedb
      conn_port: 5432
      conn_login: crate
      conn_schema: doc
      conn_extra: '{"sslmode": "disable"}'
    - conn_id: s3_storage
      conn_type: aws
      conn_login: daybook
      conn_password: daybook-local-secret
      conn_extra: '{"endpoint_url": "http://seaweedfs:8333", "region_name": "us-east-1"}'

    # Stand-ins with generated data.
    - conn_id: ebay_demo
      conn_type: ebay
      conn_login: demo-client
      conn_password: demo-client-secret
      conn_extra: '{"refresh_token": "demo-refresh-token", "api_url": "http://stand-ins:8070/ebay"}'
    - conn_id: workflowmax_demo
      conn_type: workflowmax
      conn_login: demo-client
      conn_password: demo-client-secret
      conn_extra: '{"refresh_token": "demo-refresh-token", "api_url": "http://stand-ins:8070/workflowmax"}'
