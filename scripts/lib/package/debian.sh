# shellcheck shell=bash
# The two Debian packages. Sourced by scripts/package.

# install_under_usr TREE ROOT INSTALLER_OPTION: the archive's own layout, bent to Debian's policy.
install_under_usr() {
  local root=$2 usr=$2/usr
  "$1/install" --quiet --prefix "$usr" "$3"
  rm "$usr/lib/muster/manifest" "$usr/share/doc/muster/LICENSE"
  rm -r "$usr/$NOTICES/common-licenses"

  mkdir "$root/lib"
  mv "$usr/lib/systemd" "$root/lib/"
  mv "$usr/share/systemd" "$usr/lib/"
  sed -Ei 's|^ExecStart=".*/(.*)"|ExecStart=/usr/bin/\1|' "$root"/{lib/systemd/system,usr/lib/systemd/user}/*.service
  mv "$usr/share/zsh/"{site-functions,vendor-completions}
  gzip -9 --no-name --recursive "$usr/share/man"

  install -m 644 -D packaging/pam/portal "$root/etc/pam.d/muster"
  install -m 644 -Dt "$root/etc/profile.d" packaging/profile/muster.{sh,csh}
  install -m 644 -Dt "$root/etc/csh/cshrc.d" packaging/profile/muster.csh
  install -m 644 -Dt "$usr/share/fish/vendor_conf.d" packaging/profile/muster.fish
}

# dpkg-shlibdeps runs only in what looks like a source package.
library_dependencies() (
  mkdir -p "$WORK/source/debian/muster/DEBIAN"
  cd "$WORK/source" || exit
  touch debian/control
  cp "$1"/bin/muster* debian/muster
  dpkg-shlibdeps -O debian/muster/muster* | sed 's/^shlibs:Depends=//'
)

maintainer() {
  local name=${DEBFULLNAME:-Muster maintainers} address=${DEBEMAIL:-maintainers@muster.invalid}
  echo "$name <$address>"
}

# write_deb PACKAGE ROOT [LIBRARIES]
write_deb() {
  local package=$1 root=$2 control=$2/DEBIAN documents=$2/usr/share/doc/$1 size text
  install -m 644 -Dt "$documents" packaging/debian/copyright
  printf 'muster (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' "$VERSION" "$VERSION" \
    "$(maintainer)" "$(date --utc --rfc-email --date="@$SOURCE_DATE_EPOCH")" | gzip -9n >"$documents/changelog.gz"
  size=$(du --summarize --apparent-size --block-size=1K "$root" | cut -f 1)

  cp -R "packaging/debian/$package" "$control"
  text=$(<"$control/control")
  text=${text//@VERSION@/"$VERSION"} text=${text//@ARCHITECTURE@/"$(dpkg --print-architecture)"}
  text=${text//@MAINTAINER@/"$(maintainer)"} text=${text//@SIZE@/"$size"} text=${text//@LIBRARIES@/"${3-}"}
  echo "$text" >"$control/control"
  [[ ! -d $root/etc ]] || find "$root/etc" -type f -printf '/etc/%P\n' | sort >"$control/conffiles"
  (cd "$root" && find . -type f ! -path './DEBIAN/*' ! -path './etc/*' -printf '%P\n' | sort | xargs md5sum) \
    >"$WORK/md5sums"
  mv "$WORK/md5sums" "$control"
  chmod -R u=rwX,go=rX "$root"

  dpkg-deb -Z"$DEB_COMPRESSION" --root-owner-group --build "$root" "$DIST" >/dev/null
  echo "$DIST/${package}_${VERSION}_$(sed -n 's/^Architecture: //p' <<<"$text").deb"
}

write_debs() {
  local tree=$1 main=$WORK/muster names=$WORK/muster-slurm libraries
  install_under_usr "$tree" "$main" --no-slurm-names
  # The second package is whatever Slurm's names add to the first.
  install_under_usr "$tree" "$names" --slurm-names
  find "$main" ! -type d -printf "$names/%P\0" | xargs -0 rm
  find "$names" -type d -empty -delete

  libraries=$(library_dependencies "$tree")
  rm -f "$DIST"/muster{,-slurm}_*.deb
  write_deb muster "$main" "$libraries"
  write_deb muster-slurm "$names"
}
