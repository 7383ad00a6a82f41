# shellcheck shell=bash
# The command itself knows what may come next. Where it offers nothing, bash offers files.
_sheaf() {
  mapfile -t COMPREPLY < <(sheaf --complete "${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f 1)
}
complete -o default -F _sheaf sheaf
