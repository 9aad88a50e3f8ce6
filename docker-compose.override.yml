# Merged over the Compose project that `astro dev start` generates. Deploys ignore this file.
# The local Airflow and CrateDB have no login, so every port is published on 127.0.0.1 only.

x-airflow-environment: &airflow-environment
  # Tasks cannot write to include/ on Linux, so exports go to the S3 server.
  DAYBOOK_EXPORT_ROOT: s3://daybook/exports
  DAYBOOK_S3_BUCKET: daybook-uploads
  AIRFLOW__CORE__PARALLELISM: "4"
  AIRFLOW__CORE__TEST_CONNECTION: Enabled
  AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL: "0"
  AIRFLOW__SCHEDULER__MP_START_METHOD: forkserver
  AIRFLOW__SCHEDULER__MP_FORKSERVER_PRELOAD: daybook.dagkit.preload
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "60"
  AIRFLOW__LOGGING__NAMESPACE_LEVELS: airflow.dag_processing.manager=WARNING
  AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL: "2"
  AIRFLOW__DAG_PROCESSOR__BUNDLE_REFRESH_CHECK_INTERVAL: "2"

x-health: &health
  interval: 3s
  timeout: 5s
  retries: 40

services:
  scheduler:
    environment: *airflow-environment
    depends_on:
      cratedb:
        condition: service_healthy
      seaweedfs:
        condition: service_healthy
      stand-ins:
        condition: service_healthy
  api-server:
    environment: *airflow-environment
  dag-processor:
    environment: *airflow-environment
  triggerer:
    environment: *airflow-environment

  cratedb:
    image: crate:6.4.3
    command: [crate, -Cdiscovery.type=single-node, -Cudc.enabled=false]
    environment:
      CRATE_HEAP_SIZE: 1g
    networks: [airflow]
    ports:
      - 127.0.0.1:4200:4200
      - 127.0.0.1:5432:5432
    volumes:
      - cratedb_data:/data
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4200/"]

  seaweedfs:
    image: chrislusf/seaweedfs:4.48
    command: [mini, -dir=/data, -master.telemetry=false, -webdav=false, -admin.ui=false]
    environment:
      AWS_ACCESS_KEY_ID: daybook
      AWS_SECRET_ACCESS_KEY: daybook-local-secret
      S3_BUCKET: daybook,daybook-uploads
    networks: [airflow]
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - seaweedfs_data:/data
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  # Behind the ebay_demo and workflowmax_demo connections. The runtime image has all that they import.
  stand-ins:
    image: astrocrpublic.azurecr.io/runtime:3.4-1
    entrypoint: [python, -m, daybook.demo.stand_ins]
    environment:
      PYTHONPATH: /opt/daybook
    networks: [airflow]
    volumes:
      - ./include/daybook:/opt/daybook/daybook:ro,z
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8070/health')"]

volumes:
  cratedb_data:
  seaweedfs_data:
