# Prints what an interactive zsh offers after a command line. Usage: zsh -f complete.zsh FOLDER LINE
zmodload zsh/zpty
zpty shell zsh -f -i

zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -d $HOME/.zcompdump"
zpty -w shell 'compadd() {
    local -a found
    (( ${@[(I)-[ODA]]} )) || builtin compadd -O found "$@"
    print -rl -- $found >>$HOME/offers
    builtin compadd "$@"
}'
zpty -w shell 'offer() { : >$HOME/offers; _main_complete; exit }; zle -C offer complete-word offer'
zpty -w shell 'bindkey "^I" offer'
zpty -w shell "$2"$'\t'

zpty -r shell >/dev/null
<$HOME/offers
