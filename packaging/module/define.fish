# Defines `module` and `ml` in fish. The argument is the prefix.

set -gx MUSTER_MODULE_CMD $argv[1]/bin/muster-module
test -x $MUSTER_MODULE_CMD; or set MUSTER_MODULE_CMD $argv[1]/lib/muster/bin/muster-module

# bash reads this file before a script, so a batch job has `module` whichever shell submitted it.
switch "$BASH_ENV"
    case '' "$MODULESHOME/init/*" '*/share/muster/module/scripts.bash'
        set -gx BASH_ENV $argv[1]/share/muster/module/scripts.bash
end

function module --description 'Change the environment through modulefiles'
    $MUSTER_MODULE_CMD fish $argv | source
    set -l statuses $pipestatus
    test $statuses[1] = 0; or return $statuses[1]
    return $statuses[2]
end

function ml --description 'Load, unload or list modules'
    module --ml $argv
end

# First, since fish comes with completions for Environment Modules.
if not contains -- $argv[1]/share/muster/module/fish $fish_complete_path
    set -g fish_complete_path $argv[1]/share/muster/module/fish $fish_complete_path
end
