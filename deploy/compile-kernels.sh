#!/bin/sh
# Fills Numba's cache by running the engine once, so that a new container need not compile it.
set -eu
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
clickwake simulate --events 30000 --items 2000 --clicks-per-day 5000 --out shop.csv
clickwake replay shop.csv --window 2d --state state --out out
# Replay need not rank next clicks as a server does.
python -c 'import streams.http.warm_up as warm_up; warm_up.warm_up_next()'
