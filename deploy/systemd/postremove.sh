#!/bin/sh
# dpkg's "remove" keeps settings, such as being enabled, and the history. Its "purge", and rpm's 0, keep none.
set -e

if [ "$1" = purge ] || [ "$1" = 0 ]; then
  rm -f /etc/systemd/system/multi-user.target.wants/nodewhy.service
  # Only the agent's own files, so that nothing else that was put or mounted there is lost.
  if [ ! -L /var/lib/nodewhy ]; then
    rm -f /var/lib/nodewhy/history /var/lib/nodewhy/history.new /var/lib/nodewhy/heartbeat 2>/dev/null || true
    rmdir /var/lib/nodewhy 2>/dev/null || true
  fi
fi
if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi
