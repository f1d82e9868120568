# shellcheck shell=sh
# For /etc/profile.d, where it is read after muster.sh.
export MODULEPATH=/cluster/modulefiles MUSTER_RECIPE_PATH=/cluster/recipes LMOD_SYSTEM_DEFAULT_MODULES=StdEnv
[ -n "${LOADEDMODULES-}" ] || module --initial_load restore
