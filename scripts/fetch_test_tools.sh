#!/bin/sh
# Fetches the programs that the tests run against into .tools/, without root.
# What cannot be fetched is reported; the tests that need it are then skipped (or fail, in CI).
cd "$(dirname "$0")/.." || exit 1
PATH="$PWD/.tools/conda/bin:$PATH"

packages=""
for pair in weed:seaweedfs docker-compose:docker-compose actionlint:actionlint java:openjdk redis-server:redis-server; do
    command -v "${pair%:*}" >/dev/null || packages="$packages ${pair#*:}"
done
command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || packages="$packages postgresql"

if [ -n "$packages" ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda)
    if [ -d .tools/conda/conda-meta ]; then verb=install; else verb=create; fi
    echo "Fetching from conda-forge:$packages"
    # shellcheck disable=SC2086
    [ -n "$conda" ] && "$conda" $verb --quiet --yes --prefix "$PWD/.tools/conda" --override-channels \
        --channel conda-forge $packages ||
        echo "Could not fetch them. Install micromamba, or these programs, to run the tests that need them."
fi

for pair in postgresql:libpostgresql-jdbc-java h2:libh2-java; do
    jar="usr/share/java/${pair%:*}.jar"
    [ -e "/$jar" ] || [ -e ".tools/debs/$jar" ] && continue
    mkdir -p .tools/debs
    (cd .tools/debs && apt-get download -qq "${pair#*:}" && dpkg-deb -x "${pair#*:}"_*.deb .) 2>/dev/null ||
        echo "Could not fetch Debian's ${pair#*:}. Install it to run the tests that need it."
done
