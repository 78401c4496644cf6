#compdef prismfacet prompt-rules
local -a offers
offers=(${(f)"$(${(Q)~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
if (( $#offers )); then
  compadd -a offers
else
  compset -P '--*='
  _files
fi
