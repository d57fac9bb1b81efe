# Machines for `integration/kernels/run --vagrant`, which prepares their files.
# docs/kernels.md says which of them have been booted.

BOXES = {
  "ubuntu" => "bento/ubuntu-24.04",        # AppArmor restricts user namespaces
  "debian" => "debian/bookworm64",         # Landlock ABI 2
  "fedora" => "bento/fedora-latest",       # SELinux
}.freeze

Vagrant.configure("2") do |config|
  config.vm.synced_folder ".", "/vagrant", disabled: true

  BOXES.each do |name, box|
    config.vm.define name, autostart: false do |machine|
      machine.vm.box = box
      %w[libvirt virtualbox].each do |provider|
        machine.vm.provider(provider) do |hardware|
          hardware.cpus = 2
          hardware.memory = 2048
        end
      end
      machine.vm.provision "shell", path: "scripts/need", args: ["test"]
    end
  end

  # A QEMU guest under libvirt. With no box there is no SSH, so it takes its tests
  # from a disk, reports through virtio ports, and powers itself off.
  config.vm.define "boxless", autostart: false do |machine|
    machine.vm.provider "libvirt" do |libvirt|
      dir = File.expand_path("bin/kernels/boxless", __dir__)
      libvirt.driver = "qemu"
      libvirt.cpu_mode = "custom"
      libvirt.cpu_model = "qemu64"
      libvirt.cpus = 1 # libvirt gives each a thread, and with two QEMU can hang: see docs/kernels.md
      libvirt.memory = 2048
      libvirt.graphics_type = "none"
      libvirt.mgmt_attach = false
      libvirt.kernel = "#{dir}/vmlinuz"
      libvirt.initrd = "#{dir}/initrd"
      libvirt.cmd_line = "console=ttyS0 #{ENV.fetch('BOOT_PARAMETERS', '')}"
      libvirt.serial type: "file", source: { path: "#{dir}/console" }
      # The provider's own disks must lie in a storage pool. The slots are ones that libvirt leaves free.
      %W[
        -no-reboot
        -drive file=#{dir}/root.img,format=raw,if=none,id=root,snapshot=on -device virtio-blk-pci,drive=root,addr=0x10
        -drive file=#{dir}/tests.tar,format=raw,if=none,id=tests,readonly=on -device virtio-blk-pci,drive=tests,addr=0x11
        -device virtio-serial-pci,addr=0x12
        -chardev file,id=output,path=#{dir}/output -device virtserialport,chardev=output,name=output
        -chardev file,id=status,path=#{dir}/status -device virtserialport,chardev=status,name=status
      ].each { |argument| libvirt.qemuargs value: argument }
    end
  end
end
