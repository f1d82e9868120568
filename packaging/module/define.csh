# Defines `module` and `ml` in csh or tcsh. The caller sets $muster_root.

setenv MUSTER_MODULE_CMD "$muster_root/bin/muster-module"
if ( ! -x "$MUSTER_MODULE_CMD" ) setenv MUSTER_MODULE_CMD "$muster_root/lib/muster/bin/muster-module"

# bash reads this file before a script, so a batch job has `module` whichever shell submitted it.
if ( ! $?BASH_ENV ) setenv BASH_ENV ""
if ( $?MODULESHOME ) then
  if ( "$BASH_ENV" =~ "$MODULESHOME"/init/* ) setenv BASH_ENV ""
endif
if ( "$BASH_ENV" == "" || "$BASH_ENV" =~ */share/muster/module/scripts.bash ) then
  setenv BASH_ENV "$muster_root/share/muster/module/scripts.bash"
endif

# The code is read as a file, since `eval` cannot take a value with a newline.
if ( $?tcsh ) then
  # As one command, so that a redirection applies to the messages.
  alias module 'source "'"$muster_root"'/share/muster/module/run.tcsh" csh'
  alias ml 'module --ml'
  if ( $?prompt ) then
    complete module 'n@use@d@' 'p@*@`"$MUSTER_MODULE_CMD" text --complete "$COMMAND_LINE"`@'
    complete ml 'n@use@d@' 'p@*@`"$MUSTER_MODULE_CMD" text --complete "$COMMAND_LINE"`@'
  endif
else
  alias module '"$MUSTER_MODULE_CMD" csh \!* | source /dev/stdin'
  alias ml 'module --ml'
endif
