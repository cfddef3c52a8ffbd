module kitchen
contains
  function turn(value)
    integer(8) :: turn, value
    turn = ieor(value, ishft(value, -7)) * 1234567
  end function

  subroutine stir(value)
    integer(8) :: value, i
    do i = 1, 1000000
      value = turn(value)
    end do
  end subroutine
end module

program mixer
  use kitchen
  integer(8), volatile :: value = 1
  procedure(stir), pointer, volatile :: action
  action => stir
  print *, "ready"
  flush(6)
  do
    call action(value)
  end do
end program
