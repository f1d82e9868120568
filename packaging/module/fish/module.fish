complete -c module -f -a '($MUSTER_MODULE_CMD text --complete (commandline -cp) 2>/dev/null)'
complete -c module -n '__fish_seen_subcommand_from use' -f -a '(__fish_complete_directories)'
