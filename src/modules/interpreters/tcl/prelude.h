#pragma once

#include <string_view>

namespace muster::modules::tcl {

// The part of the modulefile library that is written in Tcl.
inline constexpr std::string_view kPrelude = R"tcl(
foreach command {puts exec open file glob source cd socket load interp} { rename $command ::muster::real_$command }
unset command

proc myModuleFullName {} { module-info name }
proc myModuleUsrName {} { module-info specified }
proc myShellName {} { module-info shell }
proc myFileName {} { return $::ModulesCurrentModulefile }
proc haveDynamicMPATH {} {}
proc module-log args {}
proc module-trace args {}
proc module-user args {}
proc module-verbosity args {}
proc x-resource args {}
proc exit {{status 0}} {
  if {$status == 0} { throw {MUSTER EXIT} "" }
  error "the modulefile exited with status $status"
}

proc uname {field} {
  switch -- $field {
    sysname { return $::tcl_platform(os) }
    release { return $::tcl_platform(osVersion) }
    machine { return $::tcl_platform(machine) }
    nodename { set name hostname }
    domain { set name domainname }
    version { set name version }
    default { error "uname cannot tell '$field'" }
  }
  string trim [::muster::text_of /proc/sys/kernel/$name]
}

# What goes to stdout is code for the user's shell, except in help.
proc puts {args} {
  set ending [expr {[llength $args] > 1 && [lindex $args 0] eq "-nonewline" ? "" : "\n"}]
  set rest [lrange $args [expr {$ending eq ""}] end]
  set channel [expr {[llength $rest] == 1 ? "stdout" : [lindex $rest 0]}]
  if {$channel ni {stdout prestdout stderr}} { return [::muster::real_puts {*}$args] }
  if {$channel eq "stderr" || [info exists ::muster::in_help]} {
    ::muster::write [lindex $rest end]$ending
  } else {
    append ::muster::code($channel) [lindex $rest end]$ending
  }
}

# Where the file may have no effects, writes go nowhere and programs print nothing.
proc exec {args} {
  if {[::muster::has_effects]} { ::muster::with_variables ::muster::real_exec {*}$args }
}
proc system {args} {
  if {![module-info mode load]} { return 0 }
  try {
    exec /bin/sh -c [join $args] >&@stderr
  } trap CHILDSTATUS {_ options} {
    return [lindex [dict get $options -errorcode] 2]
  }
  return 0
}
proc open {name {access r} args} {
  set is_program [string match |* $name]
  if {![::muster::has_effects] && ($is_program || $access ni {r rb RDONLY})} {
    return [::muster::real_open /dev/null r+]
  }
  if {$is_program} { return [::muster::with_variables ::muster::real_open $name $access {*}$args] }
  ::muster::real_open [::muster::note_file $name] $access {*}$args
}
proc file {verb args} {
  set known [lindex [::tcl::prefix all {
    atime attributes copy delete executable exists isdirectory isfile link lstat mkdir mtime normalize owned readable
    readlink rename size stat tempfile type writable
  } $verb] 0]
  if {$known ne "" && ![::muster::has_effects]} {
    if {$known in {copy delete mkdir rename tempfile}} return
    if {$known in {atime link mtime attributes} && [llength $args] > 1 + ($known eq "attributes")} return
    ::muster::note_file [lindex $args 0]
  }
  uplevel 1 [list ::muster::real_file $verb {*}$args]
}
proc glob {args} {
  set folder [lsearch -regexp $args {^-d(ir(ectory)?)?$}]
  set pattern [lindex $args end]
  if {$folder >= 0} { set pattern [lindex $args $folder+1]/$pattern }
  regexp {^[^][*?{}]*} $pattern start
  ::muster::note_file [::muster::real_file dirname ${start}x]
  ::muster::real_glob {*}$args
}
proc source {args} {
  set name [::muster::real_file nativename [lindex $args end]]
  set outer [info script]
  info script $name
  set code [catch {uplevel 1 [::muster::text_of $name]} result options]
  info script $outer
  if {$code == 1} { error "$name: $result" }
  if {$code == 2} { return $result }
  return -code $code $result
}
proc cd {args} {
  if {![info exists ::muster::folder]} { set ::muster::folder [pwd] }
  ::muster::real_cd {*}$args
}
foreach command {socket load interp} {
  proc $command {args} [string map [list NAME $command] {
    set ::muster::spent 1
    if {![::muster::has_effects] && ("NAME" ne "interp" || [string match c* [lindex $args 0]])} {
      error "NAME is not available while a modulefile is only being read"
    }
    uplevel 1 [list ::muster::real_NAME {*}$args]
  }]
}
unset command

# Tcl's script library gives clock, package and a few more. Few modulefiles need it, and it is slow to start.
proc ::muster::start_library {} {
  set ::muster::spent 1
  package unknown {}
  set here [program_folder]
  foreach folder [list $here/../share/muster/tcl8.6 $here/../../../share/muster/tcl8.6 \
                       [::tcl::pkgconfig get scriptdir,runtime]] {
    if {[real_file exists $folder/init.tcl]} {
      set ::tcl_library $folder
      uplevel #0 [list ::muster::real_source $folder/init.tcl]
      if {[real_file isdirectory $folder/tcl8]} { ::tcl::tm::path add [real_file normalize $folder/tcl8] }
      return 1
    }
  }
  return 0
}
proc unknown {args} {
  if {![::muster::start_library]} { error "invalid command name \"[lindex $args 0]\"" }
  uplevel 1 $args
}
# Not left to unknown, which would run in the namespace of clock.
foreach command {add format scan} {
  proc ::tcl::clock::$command {args} [string map [list NAME $command] {
    if {![::muster::start_library]} { error "clock NAME needs Tcl's script library, which is not installed" }
    ::clock NAME {*}$args
  }]
}
unset command
proc ::muster::find_package {args} {
  if {[start_library]} { uplevel #0 [package unknown] $args }
}
package unknown ::muster::find_package

proc ::muster::help {} {
  if {[info procs ::ModulesHelp] eq ""} return
  set ::muster::in_help 1
  catch {uplevel #0 ModulesHelp}
  unset ::muster::in_help
}

proc ::muster::remember {} {
  foreach name [concat [info globals] [info procs ::*] [namespace children ::]] { set ::muster::own($name) 1 }
}

# Removes what a file has left. Returns whether the interpreter is as good as new.
proc ::muster::tidy {} {
  variable own
  unset -nocomplain ::muster::code
  if {[info exists ::muster::folder]} { real_cd $::muster::folder; unset ::muster::folder }
  foreach channel [chan names] { if {![string match std* $channel]} { catch {close $channel} } }
  foreach name [info globals] { if {![info exists own($name)]} { unset -nocomplain ::$name } }
  foreach name [info procs ::*] { if {![info exists own($name)]} { rename $name {} } }
  foreach name [namespace children ::] { if {![info exists own($name)]} { return 0 } }
  expr {![info exists ::muster::spent]}
}
)tcl";

}  // namespace muster::modules::tcl
