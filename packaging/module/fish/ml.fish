complete -c ml -f -a '($MUSTER_MODULE_CMD text --complete (commandline -cp) 2>/dev/null)'
complete -c ml -n '__fish_seen_subcommand_from use' -f -a '(__fish_complete_directories)'
