# The service, network and volume names of the Compose project that Astro CLI 1.x generates for Airflow 3.
x-airflow: &airflow
  image: daybook/airflow:latest
  networks: [airflow]
  depends_on: [db-migration]

services:
  postgres:
    image: postgres:17
    networks: [airflow]
    ports: ["127.0.0.1:5435:5432"]
    volumes: ["postgres_data:/var/lib/postgresql/data"]
  db-migration:
    <<: *airflow
    depends_on: [postgres]
  scheduler: *airflow
  dag-processor: *airflow
  triggerer: *airflow
  api-server:
    <<: *airflow
    ports: ["127.0.0.1:8080:8080"]

networks:
  airflow:

volumes:
  postgres_data:
