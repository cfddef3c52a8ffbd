program mixer
  use kitchen
  integer(8), volatile :: value = 1
  print *, "ready"
  flush(6)
  do
    call stir(value)
  end do
end program
