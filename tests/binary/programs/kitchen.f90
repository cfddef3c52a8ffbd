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
