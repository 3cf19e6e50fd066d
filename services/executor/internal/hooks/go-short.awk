# Turns the output of `go test -v` into that of `go test`. `packages` is 1 if packages were named on the
# command line. Then a package that passes prints only its last line.
/^=== (RUN|CONT|NAME|PAUSE) / || /^ *--- (PASS|SKIP): / { next }
/^(ok  |\?   |FAIL)\t/ {
  for (i = 0; i < held; i++)
    if (/^FAIL/ || !packages && line[i] !~ /^    /)
      print line[i]
  held = 0
  print
  next
}
/^\t.*\tcoverage: / && !held { print; next }
{ line[held++] = $0 }
END { for (i = 0; i < held; i++) print line[i] }
