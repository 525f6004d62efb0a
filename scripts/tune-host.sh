#!/usr/bin/env bash
# Tunes a host for twinfeed. docs/host.md explains each setting.
set -euo pipefail
shopt -s nullglob

usage() {
	cat <<'END'
Usage: tune-host.sh [--apply] [--interface NAME]... [--buffer-mib N] [--keep-ipc] [--root FOLDER]

Prints what it would change, and changes nothing without --apply.

  --apply           Change the running kernel, and write the files that repeat it at boot.
  --interface NAME  A feed's interface: turn rp_filter off on it, and advise on its interrupts and rings.
  --buffer-mib N    The largest socket_buffer_mib in use (default 32).
  --keep-ipc        Turn systemd's RemoveIPC off, for a handler that is not run by a system user.
  --root FOLDER     Use FOLDER's etc, proc and sys in place of this host's.
END
}

refuse() {
	echo "tune-host.sh: $1 (see --help)" >&2
	exit 2
}

apply=false keep_ipc=false buffer_mib=32 root='' interfaces=() changes=0
while (($#)); do
	case $1 in
	--apply) apply=true ;;
	--keep-ipc) keep_ipc=true ;;
	--interface | --buffer-mib | --root)
		[[ -n ${2:-} ]] || refuse "$1 needs a value"
		case $1 in
		--interface) interfaces+=("$2") ;;
		--buffer-mib) buffer_mib=$2 ;;
		--root) root=${2%/} ;;
		esac
		shift
		;;
	-h | --help) usage && exit ;;
	*) refuse "unknown argument $1" ;;
	esac
	shift
done

readonly sysctl_file=/etc/sysctl.d/90-twinfeed.conf conf=net/ipv4/conf header='# Written by tune-host.sh for twinfeed.'

if [[ ! $buffer_mib =~ ^[1-9][0-9]{0,3}$ ]] || ((buffer_mib > 1023)); then
	refuse '--buffer-mib must be from 1 to 1023'
fi
for name in "${interfaces[@]}"; do
	[[ $name != */* && -d $root/sys/class/net/$name && -f $root/proc/sys/$conf/$name/rp_filter ]] || refuse "there is no interface $name"
done
[[ -r $root/proc/sys/net/core/rmem_max ]] || refuse "cannot read $root/proc/sys/net/core/rmem_max; run this on the host, not in a container"
if $apply && [[ -z $root ]] && ((EUID != 0)); then
	refuse '--apply needs root'
fi

# write PATH TEXT does nothing if the file has that text already.
write() {
	local path=$root$1 verb='would write'
	[[ -f $path && $(<"$path") == "$2" ]] && return
	changes=$((changes + 1))
	if $apply; then
		mkdir -p "${path%/*}"
		printf '%s\n' "$2" >"$path"
		verb=wrote
	fi
	if [[ $2 == *$'\n'* ]]; then
		printf '%s %s:\n    %s\n' "$verb" "$1" "${2//$'\n'/$'\n'    }"
	else
		echo "$verb $1: $2"
	fi
}

sysctl_value() { cat "$root/proc/sys/$1"; }

# Settings by path, which sysctl.d accepts as a name, and which spares the dot in eth0.100.
# Those of an earlier run are kept, so that interfaces can be added one at a time.
declare -A kept=()
if [[ -f $root$sysctl_file ]]; then
	while read -r key _ value; do
		[[ $key != net/* ]] || kept[$key]=$value
	done <"$root$sysctl_file"
fi

set_sysctl() {
	kept[$1]=$2
	write "/proc/sys/$1" "$2"
}

tune_buffer() {
	local key=net/core/rmem_max bytes=$((buffer_mib << 20)) other
	for other in "$(sysctl_value $key)" "${kept[$key]:-0}"; do
		((other <= bytes)) || bytes=$other
	done
	set_sysctl $key "$bytes"
}

# The kernel uses the greater of "all" and an interface's own value. So "all" must
# be 0, and each other interface first takes over the protection that it gave.
tune_reverse_path() {
	local all file key name
	all=$(sysctl_value $conf/all/rp_filter)
	for name in "${interfaces[@]}"; do
		set_sysctl "$conf/$name/rp_filter" 0
	done
	for file in "$root/proc/sys/$conf"/*/rp_filter; do
		key=${file#"$root/proc/sys/"}
		if [[ ${kept[$key]:-} != 0 ]] && (($(<"$file") < all)); then
			set_sysctl "$key" "$all"
		fi
	done
	set_sysctl $conf/all/rp_filter 0
}

persist_sysctls() {
	local key
	write $sysctl_file "$header"$'\n'"$(for key in "${!kept[@]}"; do echo "$key = ${kept[$key]}"; done | LC_ALL=C sort)"
}

tune_huge_pages() {
	local setting=/sys/kernel/mm/transparent_hugepage/enabled
	if [[ -f $root$setting && $(<"$root$setting") == *'[never]'* ]]; then
		write $setting madvise
		write /etc/tmpfiles.d/twinfeed-huge-pages.conf "$header"$'\n'"w $setting - - - - madvise"
	fi
}

# Advice only: the right cpu depends on the shards, and resizing a ring drops the link.
advise() {
	local name=$1 device=$root/sys/class/net/$1/device file irq rings most now
	echo
	echo "Advice for $name, which is never applied:"
	local irqs=("$device"/msi_irqs/* "$device"/../msi_irqs/*) # virtio has them on its parent
	if ((${#irqs[@]} == 0)); then
		echo "  It has no interrupts of its own. For a VLAN or bond, tune the card beneath it."
	else
		[[ ! -f $device/local_cpulist ]] || echo "  Keep its interrupts and its shards on the card's own cpus: $(<"$device/local_cpulist")."
		echo "  Give its interrupts a CPU where no shard spins, and have irqbalance leave them (--banirq):"
		for file in "${irqs[@]}"; do
			irq=/proc/irq/${file##*/}/smp_affinity_list
			[[ ! -f $root$irq ]] || echo "    echo CPU > $irq  # now $(<"$root$irq")"
		done
	fi
	rings=$(ethtool -g "$name" 2>/dev/null | awk '$1 == "RX:" { printf "%s ", $2 }') || true
	read -r most now <<<"$rings"
	if [[ ! $most$now =~ ^[0-9]+$ || -z $now ]]; then
		echo "  Its receive ring is unknown. See it with: ethtool -g $name"
	elif ((now < most)); then
		echo "  Its receive ring has $now of $most slots. Outside trading hours, as the link may drop: ethtool -G $name rx $most"
	else
		echo "  Its receive ring has all $most slots."
	fi
}

umask 022
tune_buffer
((${#interfaces[@]} == 0)) || tune_reverse_path
persist_sysctls
tune_huge_pages
if $keep_ipc; then
	write /etc/systemd/logind.conf.d/90-twinfeed.conf "$header"$'\n[Login]\nRemoveIPC=no'
	echo 'RemoveIPC takes effect when systemd-logind next starts.'
fi
if ((changes == 0)); then
	echo 'Nothing to change.'
elif ! $apply; then
	echo 'Nothing was changed. Run it again with --apply.'
fi
for name in "${interfaces[@]}"; do
	advise "$name"
done
