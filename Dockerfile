# This image's ONBUILD steps install packages.txt and requirements.txt, then copy the project in.
FROM astrocrpublic.azurecr.io/runtime:3.4-1

# Airflow finds the ebay and workflowmax connection types only in an installed package.
# Editable, so that the include/ folder mounted by `astro dev start` is the code that runs.
USER root
RUN uv pip install --system --no-deps -e .
USER astro

# The scheduler otherwise sleeps a second between the steps of a run.
ENV AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME=0.1
# The UI otherwise hides the end of a log's line, which says what to do.
ENV AIRFLOW__API__DEFAULT_WRAP=True
