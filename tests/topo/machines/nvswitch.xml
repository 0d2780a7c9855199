<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0xf" complete_cpuset="0xf" nodeset="0xf" complete_nodeset="0xf" allowed_cpuset="0xf" allowed_nodeset="0xf">
 <object type="Package" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3">
  <object type="Group" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
   <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
   <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
   <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[2c-41]">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[2d-41]" pci_busid="0000:2c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[2e-41]" pci_busid="0000:2d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[30-30]" pci_busid="0000:2e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:30:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[31-31]" pci_busid="0000:2e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:31:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_2" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[40-40]" pci_busid="0000:2e:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:40:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[41-41]" pci_busid="0000:2e:03.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:41:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_3" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
     </object>
    </object>
   </object>
  </object>
  <object type="Group" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
   <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
   <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
   <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[0c-21]">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[0d-21]" pci_busid="0000:0c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[0e-21]" pci_busid="0000:0d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[10-10]" pci_busid="0000:0e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:10:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[11-11]" pci_busid="0000:0e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_0" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[20-20]" pci_busid="0000:0e:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:20:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[21-21]" pci_busid="0000:0e:03.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:21:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_1" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
     </object>
    </object>
   </object>
   <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[a0-a1]">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[a1-a1]" pci_busid="0000:a0:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="PCIDev" pci_busid="0000:a1:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
      <object type="OSDev" name="mlx5_8" osdev_type="3">
       <info name="Port1State" value="4"/>
      </object>
     </object>
    </object>
   </object>
  </object>
 </object>
 <object type="Package" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0xc" complete_nodeset="0xc">
  <object type="Group" cpuset="0x4" complete_cpuset="0x4" nodeset="0x4" complete_nodeset="0x4">
   <object type="NUMANode" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x4" complete_nodeset="0x4"/>
   <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x4" complete_nodeset="0x4"/>
   <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[6c-81]">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[6d-81]" pci_busid="0000:6c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[6e-81]" pci_busid="0000:6d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[70-70]" pci_busid="0000:6e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:70:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[71-71]" pci_busid="0000:6e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:71:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_6" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[80-80]" pci_busid="0000:6e:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:80:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[81-81]" pci_busid="0000:6e:03.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_7" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
     </object>
    </object>
   </object>
  </object>
  <object type="Group" cpuset="0x8" complete_cpuset="0x8" nodeset="0x8" complete_nodeset="0x8">
   <object type="NUMANode" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x8" complete_nodeset="0x8"/>
   <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x8" complete_nodeset="0x8"/>
   <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[4c-61]">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[4d-61]" pci_busid="0000:4c:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[4e-61]" pci_busid="0000:4d:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[50-50]" pci_busid="0000:4e:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:50:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[51-51]" pci_busid="0000:4e:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:51:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_4" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[60-60]" pci_busid="0000:4e:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:60:00.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[61-61]" pci_busid="0000:4e:03.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:61:00.0" pci_type="0207 [15b3:1021] [0000:0000] 00">
        <object type="OSDev" name="mlx5_5" osdev_type="3">
         <info name="Port1State" value="4"/>
        </object>
       </object>
      </object>
     </object>
    </object>
   </object>
   <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[c0-c6]">
    <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[c1-c6]" pci_busid="0000:c0:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
     <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[c2-c6]" pci_busid="0000:c1:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[c3-c3]" pci_busid="0000:c2:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:c3:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[c4-c4]" pci_busid="0000:c2:01.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:c4:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[c5-c5]" pci_busid="0000:c2:02.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:c5:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00"/>
      </object>
      <object type="Bridge" bridge_type="1-1" bridge_pci="0000:[c6-c6]" pci_busid="0000:c2:03.0" pci_type="0604 [0000:0000] [0000:0000] 00">
       <object type="PCIDev" pci_busid="0000:c6:00.0" pci_type="0680 [10de:22a3] [0000:0000] 00"/>
      </object>
     </object>
    </object>
   </object>
  </object>
 </object>
</object>
</topology>
