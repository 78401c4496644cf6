function __prismfacet_offers
    set -l words (commandline --tokenize --current-process --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor | string unescape)
    $words[1] --complete $words[2..] "$typed" 2>/dev/null | string match '*'
end

complete --command prismfacet --command prompt-rules \
    --condition '__prismfacet_offers >/dev/null' --no-files --arguments '(__prismfacet_offers)'
