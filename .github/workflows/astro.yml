# Runs what needs Docker: the Astro project itself, and the price tests on a real CrateDB.
name: Astro

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  astro:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      DO_NOT_TRACK: "1"
      ASTRO_TELEMETRY_DISABLED: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14"
      - name: Install Astro CLI 1.x
        run: curl --fail --silent --show-error --location https://install.astronomer.io | sudo bash -s -- v1.45.0
      - run: astro dev parse
      - run: astro dev start --no-browser --no-proxy --wait 5m
      - name: Run the DAGs that need no account
        run: |
          scheduler=$(docker ps --quiet --filter name=scheduler)
          docker exec "$scheduler" daybook run ebay_hook --conf '{"conn_id": "ebay_demo"}'
          docker exec "$scheduler" daybook run xeroworkflowmax_hook --conf '{"conn_id": "workflowmax_demo"}'
          docker exec "$scheduler" daybook run upload_file_to_S3
          docker exec "$scheduler" daybook doctor
      - name: Price tests on CrateDB
        env:
          DAYBOOK_TEST_CRATEDB_URL: postgresql://crate@127.0.0.1:5432/doc
        run: make test ARGS=tests/prices
      - if: failure()
        run: astro dev logs
