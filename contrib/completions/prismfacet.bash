# shellcheck shell=bash
_prismfacet() {
  local word words=()
  # bash splits --home=DIR into three words.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    [[ $word == = ]] || words+=("$word")
  done
  [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || words+=('')
  COMPREPLY=()
  while IFS= read -r word; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <("${1/#\~\//$HOME/}" --complete "${words[@]}" 2>/dev/null)
}
complete -o default -F _prismfacet prismfacet prompt-rules
