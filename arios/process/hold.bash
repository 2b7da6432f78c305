# bash reads this through $BASH_ENV, once it has started and before its script. See held_shell.py.
read -r -u 3 || exit 125
exec 3<&-
unset BASH_ENV REPLY
