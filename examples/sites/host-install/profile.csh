source /opt/muster/share/muster/init/csh
module use /cluster/modulefiles
