# The command itself knows what may come next. Where it offers nothing, fish offers files.
function __sheaf_offers
    set --local word (commandline --current-token --cut-at-cursor)
    sheaf --complete (commandline --current-process --tokenize --cut-at-cursor)[2..] "$word" |
        string match --regex '.+'
end
complete --command sheaf --condition '__sheaf_offers >/dev/null' --no-files --arguments '(__sheaf_offers)'
